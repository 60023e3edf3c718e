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
    thread.scopes = &scopes_;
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
    thread_.scopes = nullptr;
    if (thread_.slot.index < ThreadSlot::kOwned) slot_is_taken[thread_.slot.index] = false;
    share();
  }

 private:
  void share() { thread_.slot.index = ThreadSlot::kOwned + thread_.number % (ThreadSlot::kCount - ThreadSlot::kOwned); }

  ObservedThread& thread_;
  std::vector<ObservedThread::Scope> scopes_;
};

[[gnu::noinline]] ObservedThread& enrol(ObservedThread& thread) {
  // NOLINTNEXTLINE(clang-diagnostic-exit-time-destructors): `thread` does without it afterwards
  [[maybe_unused]] thread_local Enrolment enrolment{thread};
  return thread;
}

}  // namespace

// Inlined, the address would be looked up again after every call.
[[gnu::noinline]] ObservedThread& ObservedThread::current() {
  constinit thread_local ObservedThread thread;
  return thread.number != 0 ? thread : enrol(thread);
}

void ObservedThread::add_scope(Scope scope) const {
  if (scopes == nullptr) return;
  // Scopes that overlap in a chain must not pile up.
  if (scopes->size() == scopes->capacity()) {
    for (std::size_t outer = scopes->size(); outer-- > 1;) {
      const auto ended = scopes->begin() + static_cast<std::ptrdiff_t>(outer - 1);
      if (!ended->life.expired() || ended[1].parent != ended->id) continue;
      ended[1].parent = ended->parent;
      scopes->erase(ended);
    }
  }
  scopes->push_back(std::move(scope));
}

}  // namespace dc::detail
