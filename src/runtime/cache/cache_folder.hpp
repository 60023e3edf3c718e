#pragma once

#include <sys/stat.h>

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "bundle/descriptor.hpp"
#include "bundle/digest.hpp"

namespace dc::detail {

/// The cache's folder, open and found to be private. Every access goes through that descriptor, so it does not matter
/// who can rename the folder or those above it.
class CacheFolder {
 public:
  using Clock = std::chrono::system_clock;

  struct File {
    std::string name;
    bool is_entry;  ///< Else a copy that is being written, or whose writer was killed.
    std::uint64_t bytes;
    Clock::time_point used;
  };

  enum class IfAbsent : std::uint8_t { Leave, Create };

  CacheFolder(const std::string& path, IfAbsent if_absent);

  explicit operator bool() const { return static_cast<bool>(folder_); }
  /// Why it is not open. Empty if it only does not exist yet.
  const std::string& problem() const { return problem_; }
  /// Empty if files can be added.
  std::string write_problem() const;

  /// Follows no link, and does not block on a pipe.
  bundle::Descriptor open(const bundle::Digest& key) const;
  /// Readers see the old entry or the whole new one. Returns why it failed, or nothing.
  std::string write(const bundle::Digest& key, std::string_view bytes) const;
  bool remove(const bundle::Digest& key) const;
  bool remove(const File& file) const;
  /// Only what the cache has made: this user's regular files with names of its own kind.
  std::vector<File> list() const;

 private:
  bundle::Descriptor folder_;
  std::string problem_;
};

/// Why someone else may have written a file or a folder, or nothing.
std::string_view distrust(const struct stat& status);

/// A file's modification time stands for its last use.
CacheFolder::Clock::time_point last_use(const struct stat& status);
void mark_used(const bundle::Descriptor& file);

}  // namespace dc::detail
