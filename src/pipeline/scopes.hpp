#pragma once

#include <dotcompute/event.hpp>

#include <ctime>
#include <utility>

#include "runtime/background.hpp"

namespace dc::detail {

inline Milliseconds thread_time() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return std::chrono::seconds{now.tv_sec} + std::chrono::nanoseconds{now.tv_nsec};
}

/// Adds the time of its scope to a figure.
class Stopwatch {
 public:
  explicit Stopwatch(Milliseconds& wall, Milliseconds* busy = nullptr) : wall_(wall), busy_(busy) {}
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  ~Stopwatch() {
    if (busy_ != nullptr) *busy_ += thread_time() - thread_start_;
    wall_ += background::Clock::now() - start_;
  }

 private:
  Milliseconds& wall_;
  Milliseconds* busy_;
  const background::Clock::time_point start_ = background::Clock::now();
  const Milliseconds thread_start_ = thread_time();
};

template <class Action>
class AtEnd {
 public:
  explicit AtEnd(Action action) : action_(std::move(action)) {}
  AtEnd(const AtEnd&) = delete;
  AtEnd& operator=(const AtEnd&) = delete;
  ~AtEnd() { action_(); }

 private:
  Action action_;
};

}  // namespace dc::detail
