#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>

#include "runtime/background.hpp"
#include "runtime/fork_guard.hpp"

namespace dc::detail {

/// Runs one device's tasks in the background, in order. They may use the device without owning it: when this goes, it
/// asks them to stop, and waits for the one that is running.
class Workshop {
 public:
  Workshop() = default;
  Workshop(const Workshop&) = delete;
  Workshop& operator=(const Workshop&) = delete;
  ~Workshop() {
    if (fork_guard_.inherited()) return;
    shared_->stop.request_stop();
    const std::lock_guard idle{shared_->running};
  }

  /// The task must not throw. This throws `std::system_error` if no thread can be started.
  void post(std::function<void(const std::stop_token&)> task) {
    strand_->post([shared = shared_, task = std::move(task)]() mutable {
      const std::lock_guard running{shared->running};
      if (!shared->stop.stop_requested() && !background::is_exiting()) task(shared->stop.get_token());
      task = nullptr;
    });
  }

 private:
  struct Shared {
    std::stop_source stop;
    std::mutex running;
  };

  const std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  const std::shared_ptr<background::Strand> strand_ = std::make_shared<background::Strand>();
  const ForkGuard fork_guard_;
};

}  // namespace dc::detail
