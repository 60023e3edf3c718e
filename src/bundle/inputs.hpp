/// What an answer of the compiler rests on beyond its request, and how to tell later whether that still holds.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "bundle/digest.hpp"

namespace dc::bundle {

/// What one `stat` says about a path: its inode, size and times, or that there is nothing.
struct Stamp {
  std::uint64_t value = 0;  ///< Never zero.
  /// Whether the next change must give another value. One within a tick of the file system's clock need not.
  bool settled = false;
};

Stamp stamp_of(const std::string& path);

/// What `contents_of` gives in place of a regular file's digest.
inline constexpr Digest kNoFile{0, 1};
inline constexpr Digest kFolder{0, 2};
inline constexpr Digest kUnreadable{0, 3};

/// Never blocks on a pipe or a device.
Digest contents_of(const std::string& path);

/// Whether its folder holds this name, even as a link to nothing.
bool is_listed(const std::string& path);

/// A path as the compiler found it. A relative one is looked up from the current folder of whoever checks it.
struct Dependency {
  std::string path;
  /// While the path has this stamp, the rest need not be looked at. Zero for none.
  alignas(8) mutable std::uint64_t stamp = 0;
  Digest contents{};                  ///< Zero if only the stamp counts.
  std::vector<std::string> absent{};  ///< Names that were sought in this folder in vain.

  bool operator==(const Dependency&) const = default;
};

/// Several threads may ask at once. Renews the stamp of what was touched but not changed.
bool is_current(const Dependency& dependency);

struct Inputs {
  bool repeatable = false;  ///< False if the time or a stream went into the answer.
  std::vector<Dependency> files;
  /// The compiler, its libraries, and what lies in the system's include folders.
  std::vector<Dependency> toolchain;
  std::map<std::string, std::string> variables;  ///< Of the environment: "=VALUE", or empty if it is not set.

  bool operator==(const Inputs&) const = default;
};

std::string write_dependencies(const std::vector<Dependency>& dependencies);
/// Throws `FormatError`.
std::vector<Dependency> read_dependencies(std::string_view bytes);

}  // namespace dc::bundle
