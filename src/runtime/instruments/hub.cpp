#include "runtime/instruments/hub.hpp"

#include <dotcompute/error.hpp>

#include <algorithm>
#include <thread>

#include "runtime/text.hpp"

namespace dc::detail {

void InstrumentHub::add(const Attached& attached) {
  const std::lock_guard lock{mutex_};
  const std::size_t place =
      std::ranges::find(places_, nullptr, [](const Place& each) { return each.load(); }) - places_.begin();
  if (place == kMost) {
    throw ArgumentError{
        text("attach: there are ", kMost, " instruments already, counting profilers and metrics; end one first")};
  }
  places_[place] = &attached;
  used_ = std::max(used_.load(), place + 1);
  any_attached = true;
}

void InstrumentHub::remove(const Attached& attached) {
  {
    const std::lock_guard lock{mutex_};
    for (Place& place : places_) {
      if (place == &attached) place = nullptr;
    }
    while (used_ != 0 && places_[used_ - 1] == nullptr) --used_;
    any_attached = used_ != 0;
  }
  for (const Gate& gate : gates_) {
    while (gate.visits != 0) std::this_thread::yield();
  }
}

}  // namespace dc::detail
