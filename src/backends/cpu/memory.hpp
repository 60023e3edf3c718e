#pragma once

#include <dotcompute/plugin.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "system/aligned_memory.hpp"

struct dc_allocation {
  std::byte* start;
  /// Null for memory that is imported or wrapped.
  dc::system::AlignedMemory owned{};
};

namespace dc::cpu {

inline std::byte* address(const dc_binding& binding) {
  return binding.allocation != nullptr ? binding.allocation->start + binding.offset : nullptr;
}

dc_allocation* allocate(std::uint64_t bytes);

/// The memory that this process may use: the machine's, unless a control group, such as a container's, allows less.
class MemoryBudget {
 public:
  /// Reads /proc and /sys below `root`. A system without them has no such groups.
  explicit MemoryBudget(std::string root = {});

  /// As it was when this was made.
  std::uint64_t total() const { return total_; }
  /// Counts cached files as free, since the kernel drops them before it refuses memory.
  std::uint64_t available() const;

 private:
  struct Group {
    std::string limit_file;
    std::string usage_file;
    std::string statistics_file;
    std::string key_prefix;
  };

  void add_limited_groups(const std::string& mount, std::string path, bool is_version_2);

  std::string root_;
  std::uint64_t total_;
  std::vector<Group> groups_;  ///< The process's own and those above it, if they have a limit that matters.
};

const MemoryBudget& memory_budget();

}  // namespace dc::cpu
