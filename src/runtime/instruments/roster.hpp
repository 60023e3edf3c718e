#pragma once

#include <dotcompute/instrument.hpp>

#include <memory>
#include <mutex>
#include <vector>

#include "runtime/per_process.hpp"

namespace dc::detail {

/// The objects of one type that live in this process, for those who report on all runtimes. A visitor may
/// be left as a member's last owner, so none may own a `DeviceState`.
template <class Member>
class Roster {
 public:
  static void add(std::weak_ptr<Member> member) {
    Roster& self = PerProcess<Roster>::get();
    const std::lock_guard lock{self.mutex_};
    if (self.members_.size() == self.members_.capacity()) {
      std::erase_if(self.members_, [](const auto& other) { return other.expired(); });
      self.members_.reserve(2 * self.members_.size() + 4);
    }
    self.members_.push_back(std::move(member));
  }

  /// Keeps each only while it is visited.
  template <class Visit>
  static void for_each(Visit visit) {
    Roster& self = PerProcess<Roster>::get();
    std::unique_lock lock{self.mutex_};
    const std::vector<std::weak_ptr<Member>> members = self.members_;
    lock.unlock();
    for (const auto& weak : members) {
      if (const auto member = weak.lock()) visit(*member);
    }
  }

 private:
  std::mutex mutex_;
  std::vector<std::weak_ptr<Member>> members_;
};

/// What has things to tell the instruments that it finds out only when asked. `catch_up` asks its roster.
class Reporter {
 public:
  virtual void catch_up(CatchUp how) noexcept = 0;

 protected:
  ~Reporter() = default;
};

}  // namespace dc::detail
