#pragma once

#include <dotcompute/error.hpp>

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

namespace dc::detail {

[[noreturn]] inline void throw_cancelled(std::string_view name) {
  throw CancelledError{"building '" + std::string{name} + "' was cancelled"};
}

/// A lock for each key, for which a thread waits only until its stop is requested.
template <class Key>
class Turns {
 public:
  class Turn {
   public:
    /// Throws `CancelledError`, which names `subject`.
    Turn(Turns& turns, Key key, const std::stop_token& stop, std::string_view subject)
        : turns_(turns), key_(std::move(key)) {
      std::unique_lock lock{turns_.mutex_};
      while (!stop.stop_requested()) {
        const auto taken = turns_.taken_.find(key_);
        if (taken == turns_.taken_.end()) {
          turns_.taken_.emplace(key_, std::make_shared<Ending>());
          return;
        }
        const std::shared_ptr<Ending> ending = taken->second;
        ending->signal.wait(lock, stop, [&] { return ending->has_come; });
      }
      throw_cancelled(subject);
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() {
      const std::lock_guard lock{turns_.mutex_};
      const auto taken = turns_.taken_.extract(key_);
      taken.mapped()->has_come = true;
      taken.mapped()->signal.notify_all();
    }

   private:
    Turns& turns_;
    Key key_;
  };

 private:
  /// Its waiters share it, so a forked child never destroys one that still counts them, which would block.
  struct Ending {
    std::condition_variable_any signal;
    bool has_come = false;
  };

  std::mutex mutex_;
  std::map<Key, std::shared_ptr<Ending>> taken_;
};

}  // namespace dc::detail
