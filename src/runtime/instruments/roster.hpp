#pragma once

#include <dotcompute/instrument.hpp>

#include <memory>
#include <mutex>
#include <vector>

#include "runtime/per_process.hpp"

namespace dc::detail {

/// The objects of one type that live in this process, for those who report on all runtimes.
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

  static std::vector<std::shared_ptr<Member>> all() {
    Roster& self = PerProcess<Roster>::get();
    std::vector<std::shared_ptr<Member>> living;
    const std::lock_guard lock{self.mutex_};
    living.reserve(self.members_.size());
    for (const auto& weak : self.members_) {
      if (auto member = weak.lock()) living.push_back(std::move(member));
    }
    return living;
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
