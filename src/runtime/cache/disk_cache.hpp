#pragma once

#include <dotcompute/options.hpp>
#include <dotcompute/statistics.hpp>

#include <chrono>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

#include "bundle/digest.hpp"
#include "bundle/messages.hpp"
#include "runtime/cache/cache_folder.hpp"
#include "runtime/log.hpp"

namespace dc::detail {

/// The entries in a folder that any number of processes share without locks. Making one does not touch the disk, and
/// trouble with the folder is logged and never thrown.
class DiskCache {
 public:
  DiskCache(const CacheOptions& options, Log log);

  /// Throws `FormatError` for a file that is damaged or not to be trusted.
  std::optional<bundle::Reply> read(const bundle::Digest& key);
  void write(const bundle::Digest& key, const bundle::Reply& product);
  /// Returns whether there was such an entry.
  bool remove(const bundle::Digest& key);
  void clear();
  DiskCacheInfo info();

 private:
  struct Usage {
    std::uint64_t entries = 0;
    std::uint64_t bytes = 0;
  };

  std::optional<CacheFolder> open(CacheFolder::IfAbsent if_absent);
  void report(std::string problem);
  bool has_expired(CacheFolder::Clock::time_point used) const;
  /// Counts a new entry.
  bool needs_pruning(std::uint64_t bytes);
  void prune(const CacheFolder& folder);

  const CacheOptions limits_;
  const Log log_;
  const std::string path_;
  const std::string unused_;  ///< Why there is no cache on disk; else empty.

  std::mutex mutex_;
  std::string problem_;  ///< The last one, until a write succeeds.
  std::optional<std::chrono::steady_clock::time_point> pruned_;
  Usage found_;  ///< What that pruning left.
  Usage added_;  ///< Since then, by this object.
};

}  // namespace dc::detail
