#include "runtime/instruments/observed_thread.hpp"

#include <array>

namespace dc::detail {
namespace {

std::atomic<std::uint32_t> threads_seen = 0;
std::array<std::atomic<bool>, ThreadSlot::kOwned> slot_is_taken{};

/// Gives a thread its number and its slot. Destructors that run after this one's get a shared slot.
class Enrolment {
 public:
  explicit Enrolment(ObservedThread& thread) : thread_(thread) {
    thread.number = ++threads_seen;
    share();
    for (std::uint32_t index = 0; index < slot_is_taken.size(); ++index) {
      if (slot_is_taken[index].exchange(true)) continue;
      thread.slot.index = index;
      break;
    }
  }
  Enrolment(const Enrolment&) = delete;
  Enrolment& operator=(const Enrolment&) = delete;
  ~Enrolment() {
    if (thread_.slot.index < ThreadSlot::kOwned) slot_is_taken[thread_.slot.index] = false;
    share();
  }

 private:
  void share() { thread_.slot.index = ThreadSlot::kOwned + thread_.number % (ThreadSlot::kCount - ThreadSlot::kOwned); }

  ObservedThread& thread_;
};

[[gnu::noinline]] ObservedThread& enrol(ObservedThread& thread) {
  [[maybe_unused]] thread_local const Enrolment enrolment{thread};
  return thread;
}

}  // namespace

// Inlined, the address would be looked up again after every call.
[[gnu::noinline]] ObservedThread& ObservedThread::current() {
  constinit thread_local ObservedThread thread;
  return thread.number != 0 ? thread : enrol(thread);
}

}  // namespace dc::detail
