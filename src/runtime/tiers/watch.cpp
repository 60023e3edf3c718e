#include "runtime/tiers/watch.hpp"

#include <algorithm>
#include <utility>

namespace dc::detail {
namespace {

constexpr std::size_t kLaunchesInALook = 8;
/// Enough to tell which arguments change, for a kernel that is hot by then.
constexpr std::size_t kFewestLaunches = 4;
/// Most of a shorter launch is not the kernel's time.
constexpr double kShortestMilliseconds = 0.012;
constexpr double kLongestPause = 1 << 20;

}  // namespace

void Watch::begin() {
  if (++begun_ >= kLaunchesInALook) next_look_ = kNever;
}

std::optional<std::vector<Watch::Seen>> Watch::end(Seen seen) {
  if (is_resting_) return std::nullopt;
  seen_.push_back(std::move(seen));
  if (seen_.size() < kFewestLaunches) return std::nullopt;
  std::ranges::stable_sort(seen_, std::greater{}, &Seen::milliseconds);
  // The longest may have been held up.
  double sum = 0;
  for (std::size_t i = 1; i < seen_.size(); ++i) sum += seen_[i].milliseconds;
  const double mean = sum / static_cast<double>(seen_.size() - 1);
  const bool is_long = hot_milliseconds_ == 0 || seen_[1].milliseconds >= kShortestMilliseconds;
  const bool is_whole = seen_.size() >= kLaunchesInALook;
  const auto launches = static_cast<double>(launches_.load());
  if (is_long && (is_whole ? mean * launches >= hot_milliseconds_ : sum > hot_milliseconds_ && hot_milliseconds_ > 0)) {
    rest();
    return std::exchange(seen_, {});
  }
  if (!is_whole) return std::nullopt;
  const double pause = is_long ? hot_milliseconds_ / mean - launches : 3 * launches;
  next_look_ =
      static_cast<std::uint64_t>(launches + std::clamp(pause, launches / 4, std::max(kLongestPause, launches / 4)));
  begun_ = 0;
  seen_.clear();
  return std::nullopt;
}

void Watch::rest() {
  is_resting_ = true;
  next_look_ = kNever;
}

void Watch::restart() {
  is_resting_ = false;
  begun_ = 0;
  seen_.clear();
  launches_ = 0;
  next_look_ = 1;
}

}  // namespace dc::detail
