#include "runtime/background.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <map>
#include <system_error>
#include <thread>

#include "runtime/per_process.hpp"
#include "system/process.hpp"

namespace dc::detail::background {
namespace {

using namespace std::chrono_literals;

std::atomic<bool> exiting = false;
std::atomic<Clock::time_point> exit_time;
thread_local bool is_own_thread = false;

/// Blocks the signals that are not faults, for the threads that this one starts meanwhile.
class NoSignals {
 public:
  NoSignals() {
    sigset_t all;
    sigfillset(&all);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) sigdelset(&all, fault);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  NoSignals(const NoSignals&) = delete;
  NoSignals& operator=(const NoSignals&) = delete;
  ~NoSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

class Threads {
 public:
  Ticket post(Task task, Clock::time_point due) {
    std::unique_lock lock{mutex_};
    const auto added = tasks_.emplace(Ticket{due, ++serial_}, std::move(task)).first;
    try {
      find_thread();
    } catch (const std::system_error&) {
      task = std::move(added->second);  // Its captures must not go under the lock.
      tasks_.erase(added);
      throw;
    }
    return added->first;
  }

  void cancel(Ticket ticket) {
    std::unique_lock lock{mutex_};
    const auto task = tasks_.extract(ticket);
    changed_.notify_all();
    lock.unlock();
  }

  void wait_for_running_tasks() {
    std::unique_lock lock{mutex_};
    finished_.wait_for(lock, 1s, [&] { return running_ == (is_own_thread ? 1 : 0); });
  }

  void stand_aside_until(Clock::time_point time) {
    std::unique_lock lock{mutex_};
    --running_;
    finished_.notify_all();
    lock.unlock();
    std::this_thread::sleep_until(time);
    lock.lock();
    ++running_;
  }

 private:
  /// A thread that is still starting counts as free, which keeps a burst of short tasks from starting one each.
  void find_thread() {
    if (free_ > 0) return changed_.notify_one();
    const NoSignals inherited;
    try {
      std::thread{[this] { serve(); }}.detach();
      ++free_;
    } catch (const std::system_error&) {
      if (running_ == 0) throw;
    }
  }

  void serve() {
    system::name_this_thread("dotcompute");
    is_own_thread = true;
    std::unique_lock lock{mutex_};
    for (Clock::time_point leave = Clock::now() + 1s;;) {
      const Clock::time_point now = Clock::now();
      const Clock::time_point due = tasks_.empty() ? Clock::time_point::max() : tasks_.begin()->first.first;
      if (due <= now) {
        run_first(lock);
        leave = Clock::now() + 1s;
      } else if (now < leave) {
        changed_.wait_until(lock, std::min(due, leave));
      } else if (!tasks_.empty() && free_ == 1) {
        changed_.wait_until(lock, due);
      } else {
        --free_;
        return changed_.notify_one();
      }
    }
  }

  void run_first(std::unique_lock<std::mutex>& lock) {
    Task task = std::move(tasks_.extract(tasks_.begin()).mapped());
    --free_;
    ++running_;
    if (!tasks_.empty()) find_thread();
    lock.unlock();
    task();
    task = nullptr;
    lock.lock();
    ++free_;
    --running_;
    finished_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::condition_variable finished_;
  std::map<Ticket, Task> tasks_;
  std::uint64_t serial_ = 0;
  int free_ = 0;
  int running_ = 0;
};

Threads& threads() {
  if (Threads* known = PerProcess<Threads>::find()) return *known;
  outlast_exit_handlers();
  return PerProcess<Threads>::get();
}

void begin_exit() {
  if (exiting) return;
  exit_time = Clock::now();
  exiting = true;
  if (Threads* known = PerProcess<Threads>::find()) known->wait_for_running_tasks();
}

/// `exit` destroys its own thread's objects before any static one, however late that was made.
[[gnu::constructor]] void watch_main_thread() {
  struct Watch {
    ~Watch() { begin_exit(); }
  };
  if (!system::is_main_thread()) return;
  // NOLINTNEXTLINE(clang-diagnostic-exit-time-destructors): its end is the signal
  [[maybe_unused]] thread_local const Watch watch;
}

}  // namespace

Ticket post(Task task, std::chrono::duration<double> delay) {
  delay = std::min<std::chrono::duration<double>>(delay, std::chrono::years{10});
  return threads().post(std::move(task), Clock::now() + std::chrono::ceil<Clock::duration>(delay));
}

void start_thread(Task task) {
  constexpr std::size_t kStackBytes = 8 << 20;
  const auto run = [](void* given) -> void* {
    (*std::unique_ptr<Task>{static_cast<Task*>(given)})();
    return nullptr;
  };
  auto* owned = new Task{std::move(task)};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  const NoSignals inherited;
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, run, owned);
  pthread_attr_destroy(&attributes);
  if (error == 0) return;
  delete owned;
  throw std::system_error{error, std::generic_category(), "cannot start a thread"};
}

void cancel(Ticket ticket) noexcept { threads().cancel(ticket); }

void outlast_exit_handlers() noexcept {
  // Handlers cannot be taken back, and a process that opens many devices has met all its drivers early on.
  constexpr int kMostHandlers = 16;
  static std::atomic<int> handlers = 0;
  if (handlers >= kMostHandlers || exiting) return;
  ++handlers;
  static_cast<void>(std::atexit(begin_exit));
}

bool is_exiting() { return exiting; }

void hold_during_exit() {
  if (exiting && is_own_thread) threads().stand_aside_until(exit_time.load() + 3s);
}

void Strand::post(Task task) {
  const std::lock_guard lock{mutex_};
  if (!is_draining_) background::post([self = shared_from_this()] { self->drain(); });
  is_draining_ = true;
  tasks_.push_back(std::move(task));
}

void Strand::drain() {
  while (true) {
    std::unique_lock lock{mutex_};
    is_draining_ = !tasks_.empty();
    if (!is_draining_) return;
    const Task task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
  }
}

}  // namespace dc::detail::background
