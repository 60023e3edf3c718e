#include "runtime/future_state.hpp"

#include <dotcompute/error.hpp>

#include <algorithm>
#include <utility>

#include "runtime/background.hpp"
#include "runtime/instruments/observation.hpp"

namespace dc::detail {

void call_back(const Log& log, const std::function<void()>& callback) noexcept {
  try {
    background::hold_during_exit();
    callback();
  } catch (const std::exception& error) {
    log(LogComponent::Device, LogLevel::Error, "a callback threw: ", error.what());
  } catch (...) {
    log(LogComponent::Device, LogLevel::Error, "a callback threw something that is no std::exception");
  }
}

std::chrono::nanoseconds bounded(Duration timeout) {
  if (!(timeout.count() > 0)) return {};
  return std::chrono::ceil<std::chrono::nanoseconds>(std::min<Duration>(timeout, std::chrono::years{100}));
}

std::shared_ptr<FutureState> start_future(const Log& log, FutureState::Outcome work) {
  return start_open_future(
      log, [work = std::move(work)] { return FutureState::Outcome{[result = work()] { return result; }}; });
}

std::shared_ptr<FutureState> start_open_future(const Log& log, std::function<FutureState::Outcome()> work) {
  auto state = std::make_shared<FutureState>(log);
  background::post([state, work = std::move(work), handoff = Handoff{}]() mutable {
    const WithinActivity within = handoff.resume();
    try {
      FutureState::Outcome outcome = std::exchange(work, nullptr)();
      state->complete(std::move(outcome));
    } catch (const KernelError& trap) {
      state->fail_with_trap(std::current_exception(), trap.what());
    } catch (...) {
      state->fail(std::current_exception());
    }
  });
  return state;
}

FutureState::~FutureState() {
  if (!outcome_ || trap_.empty() || fork_guard_.inherited()) return;
  log_(LogComponent::Kernel, LogLevel::Error, "nothing waited for this failure: ", trap_);
}

void FutureState::complete(Outcome outcome) {
  std::unique_lock lock{mutex_};
  if (std::exchange(is_ready_, true)) return;
  outcome_ = std::move(outcome);
  auto waiting = std::exchange(waiting_, {});
  lock.unlock();
  completed_.notify_all();
  for (auto& action : waiting) start(std::move(action));
}

void FutureState::fail(const std::exception_ptr& failure) {
  complete([failure]() -> std::shared_ptr<const void> { std::rethrow_exception(failure); });
}

void FutureState::fail_with_trap(const std::exception_ptr& failure, std::string message) {
  trap_ = std::move(message);
  fail(failure);
}

bool FutureState::wait_for(Duration timeout) {
  fork_guard_.check();
  std::unique_lock lock{mutex_};
  return is_ready_ || (timeout.count() > 0 && completed_.wait_for(lock, bounded(timeout), [&] { return is_ready_; }));
}

const void* FutureState::value() {
  wait_for(Duration::max());
  const std::lock_guard lock{resolving_};
  try {
    if (const Outcome outcome = std::exchange(outcome_, nullptr)) value_ = outcome();
  } catch (...) {
    failure_ = std::current_exception();
  }
  if (failure_) std::rethrow_exception(failure_);
  return value_.get();
}

void FutureState::when_ready(std::function<void()> action) {
  fork_guard_.check();
  std::unique_lock lock{mutex_};
  if (!is_ready_) return waiting_.push_back(std::move(action));
  lock.unlock();
  start(std::move(action));
}

void FutureState::start(std::function<void()> action) const {
  background::post([log = log_, action = std::move(action)] { call_back(log, action); });
}

bool AnyFuture::ready() const { return state_->wait_for({}); }

void AnyFuture::wait() const { state_->value(); }

bool AnyFuture::wait_for(Duration timeout) const {
  if (!state_->wait_for(timeout)) return false;
  wait();
  return true;
}

const void* AnyFuture::value() const { return state_->value(); }

void AnyFuture::when_ready(std::function<void()> action) const {
  // A coroutine may be resumed, and destroy this future, before the call returns.
  const std::shared_ptr<FutureState> state = state_;
  state->when_ready(std::move(action));
}

}  // namespace dc::detail
