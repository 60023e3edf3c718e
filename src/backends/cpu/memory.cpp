#include "cpu/memory.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <optional>
#include <sstream>
#include <string_view>
#include <utility>

#include "common/status.hpp"
#include "system/machine.hpp"

namespace dc::cpu {
namespace {

constexpr std::uint64_t kHugePage = 2 << 20;
constexpr std::uint64_t kUnlimited = std::numeric_limits<std::uint64_t>::max();

std::uint64_t bytes_in(int pages) { return static_cast<std::uint64_t>(sysconf(pages)) * sysconf(_SC_PAGESIZE); }

/// The number that follows `key` at the start of a line.
std::optional<std::uint64_t> number_in(const std::string& file, std::string_view key = {}) {
  std::ifstream lines{file};
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(key)) continue;
    const char* digits = line.c_str() + key.size();
    char* end = nullptr;
    const std::uint64_t number = std::strtoull(digits, &end, 10);
    if (end != digits) return number;
  }
  return std::nullopt;
}

bool lists_memory(const std::string& controllers) {
  return ("," + controllers + ",").find(",memory,") != std::string::npos;
}

struct Membership {
  std::string path;
  bool is_version_2 = true;
};

/// From lines of "id:controllers:path". Where both versions are mounted, the first has the controller if it lists it.
Membership membership(const std::string& file) {
  Membership found;
  std::ifstream lines{file};
  for (std::string id, controllers, path;
       std::getline(lines, id, ':') && std::getline(lines, controllers, ':') && std::getline(lines, path);) {
    if (lists_memory(controllers)) return {path, false};
    if (controllers.empty()) found.path = path;
  }
  return found;
}

}  // namespace

dc_allocation* allocate(std::uint64_t bytes) {
  auto made = std::make_unique<dc_allocation>();
  if (bytes <= memory_budget().total())
    made->owned = system::allocate_aligned(bytes, bytes >= kHugePage ? kHugePage : 64);
  if (!made->owned)
    throw backend::Failure{"the host cannot give " + std::to_string(bytes) + " bytes", DC_OUT_OF_MEMORY};
  made->start = made->owned.get();
  if (bytes >= kHugePage) system::prefer_huge_pages(made->start, bytes / kHugePage * kHugePage);
  return made.release();
}

MemoryBudget::MemoryBudget(std::string root) : root_(std::move(root)), total_(bytes_in(_SC_PHYS_PAGES)) {
  const Membership member = membership(root_ + "/proc/self/cgroup");
  // "id parent device shown-folder mount-point options... - type source type-options"
  std::ifstream mounts{root_ + "/proc/self/mountinfo"};
  for (std::string line; std::getline(mounts, line);) {
    if (line.find(member.is_version_2 ? " - cgroup2 " : " - cgroup ") == std::string::npos) continue;
    if (!member.is_version_2 && !lists_memory(line.substr(line.rfind(' ') + 1))) continue;
    std::string ignored;
    std::string shown;
    std::string mount;
    std::istringstream{line} >> ignored >> ignored >> ignored >> shown >> mount;
    if (shown == "/") shown.clear();
    if (!(member.path + "/").starts_with(shown + "/")) continue;
    add_limited_groups(root_ + mount, member.path.substr(shown.size()), member.is_version_2);
    break;
  }
}

void MemoryBudget::add_limited_groups(const std::string& mount, std::string path, bool is_version_2) {
  const std::uint64_t machine = total_;
  if (path == "/") path.clear();
  while (true) {
    const std::string stem = mount + path + "/memory.";
    Group group = is_version_2 ? Group{stem + "max", stem + "current", stem + "stat", ""}
                               : Group{stem + "limit_in_bytes", stem + "usage_in_bytes", stem + "stat", "total_"};
    if (const std::uint64_t limit = number_in(group.limit_file).value_or(kUnlimited); limit < machine) {
      total_ = std::min(total_, limit);
      groups_.push_back(std::move(group));
    }
    const std::size_t slash = path.rfind('/');
    if (slash == std::string::npos) return;
    path.resize(slash);
  }
}

std::uint64_t MemoryBudget::available() const {
  const std::optional<std::uint64_t> kibibytes = number_in(root_ + "/proc/meminfo", "MemAvailable:");
  std::uint64_t least = std::min(total_, kibibytes ? *kibibytes * 1024 : system::free_memory_bytes());
  for (const Group& group : groups_) {
    std::uint64_t used = number_in(group.usage_file).value_or(0);
    for (const char* key : {"inactive_file ", "active_file "}) {
      used -= std::min(used, number_in(group.statistics_file, group.key_prefix + key).value_or(0));
    }
    const std::uint64_t limit = number_in(group.limit_file).value_or(kUnlimited);
    least = std::min(least, limit - std::min(limit, used));
  }
  return least;
}

const MemoryBudget& memory_budget() {
  static const auto* budget = new MemoryBudget;  // Never freed: destructors of globals may use the device.
  return *budget;
}

}  // namespace dc::cpu
