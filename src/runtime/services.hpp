#pragma once

#include <dotcompute/handle.hpp>
#include <dotcompute/options.hpp>

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "runtime/append_only_map.hpp"
#include "runtime/background.hpp"
#include "runtime/cache/kernel_cache.hpp"
#include "runtime/compiler_process.hpp"
#include "runtime/fork_guard.hpp"
#include "runtime/log.hpp"
#include "runtime/memory/pool.hpp"

namespace dc::detail {

class ModuleState;

/// What all devices of one runtime share. They own it together, so it outlives the `Runtime` if they do.
class Services {
 public:
  explicit Services(Options settings);

  /// Reads the bundle the first time. After that it takes no lock. Bundles are told apart by their contents, since a
  /// library that is unloaded leaves its addresses to the next.
  const std::shared_ptr<ModuleState>& embedded(const EmbeddedBundle& bundle);

  const Options options;
  const Log log;
  const ForkGuard fork_guard;
  CompilerProcess compiler;
  CompilerProcess variant_compiler;  ///< Apart, so that no compile of the application's waits behind a variant.
  KernelCache cache;
  const std::shared_ptr<MemoryPool> host_pool;
  const std::shared_ptr<background::Strand> compiles = std::make_shared<background::Strand>();
  /// Each compile in the background holds a copy.
  const std::shared_ptr<const void> compile_count = std::make_shared<char>();
  std::mutex printing;  ///< Held while the text of a launch goes out.
  std::mutex installed_mutex;
  /// The bundles of lib/dotcompute/kernels that have been asked for, by name. Null if there is none.
  std::unordered_map<std::string, std::shared_ptr<ModuleState>> installed;

 private:
  std::mutex mutex_;
  std::array<AppendOnlyMap<std::shared_ptr<ModuleState>, std::uint64_t>, 31> embedded_;  ///< By checksum.
};

}  // namespace dc::detail
