#pragma once

#include <dotcompute/plugin_extensions.h>

#include <mutex>
#include <vector>

namespace dc::cuda {

/// Locked around every call that waits for the whole GPU. Resident kernels step aside meanwhile.
class Gate {
 public:
  void lock() {
    mutex_.lock();
    tell_residents(true);
  }
  void unlock() {
    tell_residents(false);
    mutex_.unlock();
  }

  /// Returns the share of the GPU that was free. Enlists only if the resident's fits that.
  double enlist(const dc_resident& resident) {
    const std::lock_guard lock{mutex_};
    double free = 1;
    for (const dc_resident* each : residents_) free -= each->share;
    if (resident.share <= free) residents_.push_back(&resident);
    return free;
  }
  void delist(const dc_resident& resident) {
    const std::lock_guard lock{mutex_};
    std::erase(residents_, &resident);
  }

 private:
  void tell_residents(bool aside) const {
    for (const dc_resident* each : residents_) each->step_aside(each->user, aside ? 1 : 0);
  }

  std::mutex mutex_;
  std::vector<const dc_resident*> residents_;
};

}  // namespace dc::cuda
