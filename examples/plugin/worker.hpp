/// What stands in for the hardware: a thread that runs commands in order.
#pragma once

#include <atomic>
#include <cfenv>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

/// The number of a worker's last finished command.
class Progress {
 public:
  std::uint64_t done() const { return done_; }

  void wait(std::uint64_t sequence) const {
    for (std::uint64_t seen = done_; seen < sequence; seen = done_) done_.wait(seen);
  }

  void advance() {
    ++done_;
    done_.notify_all();
  }

 private:
  std::atomic<std::uint64_t> done_ = 0;
};

class Worker {
 public:
  void submit(std::function<void()> command) {
    const std::lock_guard lock{mutex_};
    commands_.push_back(std::move(command));
    has_work_.notify_one();
  }

  /// Shared, since a command of another worker may ask after this one has gone.
  std::shared_ptr<const Progress> progress() const { return progress_; }

 private:
  void run(const std::stop_token& stop) {
    std::fesetenv(FE_DFL_ENV);  // Kernels need that, and a thread inherits the mode of the one that made it.
    std::unique_lock lock{mutex_};
    while (has_work_.wait(lock, stop, [&] { return !commands_.empty(); })) {
      const std::function<void()> command = std::move(commands_.front());
      commands_.pop_front();
      lock.unlock();
      command();
      progress_->advance();
      lock.lock();
    }
  }

  std::shared_ptr<Progress> progress_ = std::make_shared<Progress>();
  std::mutex mutex_;
  std::condition_variable_any has_work_;
  std::deque<std::function<void()>> commands_;
  /// Joined with its queue, so nothing of the plugin runs once it is unloaded.
  std::jthread thread_{[this](const std::stop_token& stop) { run(stop); }};
};
