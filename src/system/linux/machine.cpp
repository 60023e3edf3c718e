#include "system/machine.hpp"

#include <sched.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string_view>

namespace dc::system {
namespace {

/// The first value of `key` among the lines of "key : value".
std::string processor_value(std::string_view key, const char* fallback) {
  std::ifstream lines{"/proc/cpuinfo"};
  for (std::string line; std::getline(lines, line);) {
    const std::size_t colon = line.find(':');
    if (line.starts_with(key) && colon != std::string::npos && colon + 2 < line.size()) return line.substr(colon + 2);
  }
  return fallback;
}

std::string distribution() {
  constexpr std::string_view kKey = "PRETTY_NAME=";
  std::ifstream lines{"/etc/os-release"};
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(kKey)) continue;
    std::erase(line, '"');
    return line.substr(kKey.size()) + ", ";
  }
  return "";
}

}  // namespace

std::string processor_name() { return processor_value("model name", "CPU"); }

std::string processor_vendor() { return processor_value("vendor_id", "unknown"); }

int x86_level() {
#ifdef __x86_64__
  __builtin_cpu_init();
  return __builtin_cpu_supports("x86-64-v4") ? 4 : __builtin_cpu_supports("x86-64-v3") ? 3 : 1;
#else
  return 0;
#endif
}

int usable_processors() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

std::optional<double> processor_celsius(const std::string& sensors) {
  constexpr std::string_view kChips[] = {"coretemp", "k10temp", "zenpower", "cpu_thermal"};
  std::optional<double> hottest;
  std::error_code error;
  for (std::filesystem::directory_iterator chip{sensors, error}, end; !error && chip != end; chip.increment(error)) {
    std::string name;
    std::ifstream{chip->path() / "name"} >> name;
    long thousandths = 0;
    if (std::ranges::count(kChips, name) == 0 || !(std::ifstream{chip->path() / "temp1_input"} >> thousandths))
      continue;
    hottest = std::max(hottest, std::optional{static_cast<double>(thousandths) / 1000});
  }
  return hottest;
}

std::uint64_t free_memory_bytes() {
  return static_cast<std::uint64_t>(sysconf(_SC_AVPHYS_PAGES)) * sysconf(_SC_PAGESIZE);
}

void prefer_huge_pages(void* start, std::size_t bytes) { madvise(start, bytes, MADV_HUGEPAGE); }

std::string operating_system() {
  utsname names{};
  uname(&names);
  return distribution() + "Linux " + names.release + ", " + names.machine;
}

}  // namespace dc::system
