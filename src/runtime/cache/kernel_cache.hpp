#pragma once

#include <dotcompute/options.hpp>
#include <dotcompute/statistics.hpp>

#include <functional>
#include <memory>
#include <stop_token>
#include <string_view>

#include "bundle/digest.hpp"
#include "bundle/messages.hpp"
#include "runtime/log.hpp"

namespace dc::detail {

class CompilerProcess;

/// How to make one thing that the cache keeps. products.hpp has those that there are.
struct Recipe {
  std::string_view product;  ///< As `Activity::detail`.
  bundle::Digest key;        ///< Of all that goes into it, apart from the `inputs` that `build` reports.
  std::string_view subject;  ///< For logs and errors.
  /// Throws if it fails.
  std::function<bundle::Reply()> build;
  /// Makes what is kept in memory, and may move the output and the log away. Throws `FormatError`.
  std::function<std::shared_ptr<void>(bundle::Reply&)> unpack;
  bool afresh = false;  ///< Whether to pass over what the cache holds.
  /// If set, it says for instruments what an unpacked value holds.
  std::string (*contents)(const void* value) = nullptr;
};

template <class Value>
struct Cached {
  std::shared_ptr<Value> value;
  bundle::Digest key;
  bool is_fresh = false;  ///< Whether this call has built it.
};

/// Compiled code, in memory and on disk. Safe for several threads.
class KernelCache {
 public:
  KernelCache(const Options& options, const Log& log);
  KernelCache(const KernelCache&) = delete;
  KernelCache& operator=(const KernelCache&) = delete;
  ~KernelCache();

  /// From memory, from disk, or else by `build`, for which other callers with the key then wait. An entry counts only
  /// while its inputs are as `compiler` would find them. Throws `CancelledError`, and what the recipe does.
  Cached<void> fetch(const Recipe& recipe, const CompilerProcess& compiler, const std::stop_token& stop);
  /// For what is measured and not built. The first gives null if there is none, and does not call `build`.
  std::shared_ptr<void> recall(const Recipe& recipe, const CompilerProcess& compiler);
  void remember(const Recipe& recipe);
  /// Drops an entry that a device has refused.
  void reject(const bundle::Digest& key);

  CacheStatistics statistics() const;
  DiskCacheInfo disk() const;
  void clear();

 private:
  class Levels;

  std::unique_ptr<Levels> levels_;
};

}  // namespace dc::detail
