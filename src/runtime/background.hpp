/// The library's own threads, which all runtimes share. One starts only when there is a task that no other is free to
/// take, so tasks may block, and ends when it has been idle for a second. They take no signals.
#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>

namespace dc::detail::background {

using Clock = std::chrono::steady_clock;
/// Must not throw.
using Task = std::function<void()>;
using Ticket = std::pair<Clock::time_point, std::uint64_t>;

/// Throws `std::system_error` if there is no thread and none can be started.
Ticket post(Task task, std::chrono::duration<double> delay = {});
/// Does nothing if the task has started.
void cancel(Ticket ticket) noexcept;

/// Runs a long task in a thread of its own, whose stack is large enough for kernels. Throws `std::system_error`.
void start_thread(Task task);

/// Makes `exit` wait briefly for running tasks before it runs the handlers registered so far, such as a driver's.
void outlast_exit_handlers() noexcept;
/// If so, tasks that only keep house should leave drivers alone.
bool is_exiting();
/// For a task that is about to call the application, whose statics may be gone. Returns at once unless the process is
/// exiting; and then only if that takes so long that a destructor is likely to be waiting for the call.
void hold_during_exit();

/// Runs tasks one at a time, in order.
class Strand : public std::enable_shared_from_this<Strand> {
 public:
  void post(Task task);

 private:
  void drain();

  std::mutex mutex_;
  std::deque<Task> tasks_;
  bool is_draining_ = false;
};

}  // namespace dc::detail::background
