#pragma once

#include <dotcompute/future.hpp>

#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "runtime/fork_guard.hpp"
#include "runtime/log.hpp"

namespace dc::detail {

/// What a `Future` refers to.
class FutureState {
 public:
  using Outcome = std::function<std::shared_ptr<const void>()>;

  explicit FutureState(Log log) : log_(std::move(log)) {}
  FutureState(const FutureState&) = delete;
  FutureState& operator=(const FutureState&) = delete;
  ~FutureState();

  /// Only the first call counts. `outcome` runs at the first `value`, so that a failure which is reported once is not
  /// used up by a future that nobody asks.
  void complete(Outcome outcome);
  void fail(const std::exception_ptr& failure);
  /// No other wait will hear of it, so `message` is logged if nobody asks.
  void fail_with_trap(const std::exception_ptr& failure, std::string message);

  bool wait_for(Duration timeout);
  const void* value();
  void when_ready(std::function<void()> action);

 private:
  void start(std::function<void()> action) const;

  const Log log_;
  const ForkGuard fork_guard_;
  std::mutex mutex_;
  std::condition_variable completed_;
  bool is_ready_ = false;
  std::vector<std::function<void()>> waiting_;

  std::mutex resolving_;
  Outcome outcome_;
  std::shared_ptr<const void> value_;
  std::exception_ptr failure_;
  std::string trap_;
};

/// Calls `work` in a thread of the library, as a part of what this thread is doing. What it holds is dropped before the
/// future is ready.
std::shared_ptr<FutureState> start_future(const Log& log, FutureState::Outcome work);
/// The same for work that leaves its last step, which does not wait, to whoever asks the future.
std::shared_ptr<FutureState> start_open_future(const Log& log, std::function<FutureState::Outcome()> work);

/// Calls the application's code where nobody can catch what it throws, and logs that.
void call_back(const Log& log, const std::function<void()>& callback) noexcept;

/// Within what the clocks can add up. NaN and negative times are zero.
std::chrono::nanoseconds bounded(Duration timeout);

}  // namespace dc::detail
