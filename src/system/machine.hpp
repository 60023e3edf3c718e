/// The processor, the memory and the operating system.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace dc::system {

std::string processor_name();
std::string processor_vendor();
/// The best of x86-64-v4, -v3 and the baseline that programs may use: 4, 3 or 1. Zero on another architecture.
int x86_level();
/// Those that this process may run on; at least 1.
int usable_processors();
/// Of the hottest processor package, if the system tells. `sensors` is where Linux lists its chips.
std::optional<double> processor_celsius(const std::string& sensors = "/sys/class/hwmon");

/// Memory that can be had without paging anything out, or a lower bound of that.
std::uint64_t free_memory_bytes();
/// A hint, for whole pages.
void prefer_huge_pages(void* start, std::size_t bytes);

/// Its name and version, for people.
std::string operating_system();

}  // namespace dc::system
