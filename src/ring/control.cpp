#include "ring/control.hpp"

namespace dc::detail::ring {

void Control::wake_all() {
  const std::lock_guard lock{mutex_};
  wake_locked();
}

void Control::wake_locked() {
  ++generation_;
  resting_ = 0;
  changed_.notify_all();
}

void Control::step_aside(bool aside) {
  const std::lock_guard lock{mutex_};
  pauses_ = aside ? pauses_ + 1 : pauses_ - 1;
  if (aside) store(halt_, 1);
  changed_.notify_all();
}

bool Control::pause(Clock::time_point deadline) {
  step_aside(true);
  std::unique_lock lock{mutex_};
  if (changed_.wait_until(lock, deadline, [&] { return entered_ == 0; })) return true;
  lock.unlock();
  resume();
  return false;
}

void Control::end() {
  const std::lock_guard lock{mutex_};
  has_ended_ = true;
  store(halt_, 1);
  changed_.notify_all();
}

std::optional<Control::Generation> Control::settled() const {
  const std::lock_guard lock{mutex_};
  return resting_ == threads_ ? std::optional{generation_} : std::nullopt;
}

std::optional<Control::Generation> Control::wait_until_settled(Clock::time_point deadline) {
  std::unique_lock lock{mutex_};
  if (resting_ != threads_) {
    ++hurried_;
    changed_.notify_all();
    changed_.wait_until(lock, deadline, [&] { return resting_ == threads_ || has_ended_; });
    --hurried_;
  }
  return resting_ == threads_ ? std::optional{generation_} : std::nullopt;
}

void Control::wait_while_settled(Generation generation, Clock::time_point deadline) {
  std::unique_lock lock{mutex_};
  changed_.wait_until(lock, deadline, [&] { return generation_ != generation || has_ended_; });
}

bool Control::enter() {
  std::unique_lock lock{mutex_};
  changed_.wait(lock, [&] { return pauses_ == 0 || has_ended_; });
  if (has_ended_) return false;
  if (is_interrupted()) {
    // Another thread may have taken the halt for having nothing to do.
    store(halt_, 0);
    wake_locked();
  }
  ++entered_;
  return true;
}

void Control::leave() {
  const std::lock_guard lock{mutex_};
  if (--entered_ == 0 && pauses_ != 0) changed_.notify_all();
}

void Control::doze(Clock::duration time) {
  std::unique_lock lock{mutex_};
  changed_.wait_for(lock, time, [&] { return is_interrupted() || is_hurried(); });
}

Control::Generation Control::become_drowsy() {
  ++drowsy_;
  const std::lock_guard lock{mutex_};
  return generation_;
}

void Control::rest(Generation seen) {
  std::unique_lock lock{mutex_};
  const auto is_woken = [&] { return generation_ != seen || has_ended_; };
  if (!is_woken()) {
    if (++resting_ == threads_) changed_.notify_all();
    if (changed_.wait_for(lock, std::chrono::milliseconds{2}, [&] { return is_woken() || resting_ == threads_; })) {
      changed_.wait(lock, is_woken);
    } else {
      --resting_;
    }
  }
  --drowsy_;
}

}  // namespace dc::detail::ring
