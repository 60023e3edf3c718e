#include <dotcompute/runtime.hpp>

#include <iomanip>
#include <iostream>
#include <sstream>

#include "cli/commands.hpp"
#include "cli/json.hpp"

namespace dc::cli {
namespace {

std::string size_in_words(std::uint64_t bytes) {
  if (bytes < 1024) return std::to_string(bytes) + " bytes";
  const int unit = bytes < (1U << 20) ? 1 : bytes < (1U << 30) ? 2 : 3;
  std::ostringstream words;
  words << std::fixed << std::setprecision(1) << static_cast<double>(bytes) / (1U << (10 * unit)) << ' '
        << "KMG"[unit - 1] << "iB";
  return words.str();
}

std::string age_in_words(std::chrono::seconds age) {
  constexpr std::chrono::days kDay{1};
  if (age.count() == 0) return "never";
  if (age == kDay) return "after a day without use";
  const bool in_days = (age % kDay).count() == 0;
  return "after " + (in_days ? std::to_string(age / kDay) + " days" : std::to_string(age.count()) + " s") +
         " without use";
}

}  // namespace

void show_cache(bool json) {
  const Runtime runtime;
  const DiskCacheInfo info = runtime.disk_cache();
  const CacheOptions& limits = runtime.options().cache;
  if (json) {
    print({{"directory", info.directory},
           {"problem", info.problem.empty() ? Json{} : Json(info.problem)},
           {"entries", info.entries},
           {"bytes", info.bytes},
           {"max_entries", limits.disk_entries},
           {"max_bytes", limits.disk_bytes},
           {"max_age_s", limits.max_age.count()}});
    return;
  }
  std::cout << "Folder:   " << (info.directory.empty() ? "none" : info.directory) << '\n'
            << "Entries:  " << info.entries << " of " << limits.disk_entries << '\n'
            << "Size:     " << size_in_words(info.bytes) << " of " << size_in_words(limits.disk_bytes) << '\n'
            << "Expiry:   " << age_in_words(limits.max_age) << '\n';
  if (!info.problem.empty()) std::cout << "Problem:  " << info.problem << '\n';
}

void clear_cache(bool json) {
  const Runtime runtime;
  const DiskCacheInfo found = runtime.disk_cache();
  if (!found.problem.empty()) {
    throw std::runtime_error{"cannot clear the cache '" + found.directory + "': " + found.problem};
  }
  runtime.clear_cache();
  if (json) {
    print({{"directory", found.directory}, {"removed_entries", found.entries}, {"removed_bytes", found.bytes}});
    return;
  }
  std::cout << "Removed " << found.entries << (found.entries == 1 ? " entry, " : " entries, ")
            << size_in_words(found.bytes) << ", from " << found.directory << '\n';
}

}  // namespace dc::cli
