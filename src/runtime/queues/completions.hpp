#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "runtime/background.hpp"

namespace dc::detail {

class QueueState;

/// How long to sleep before the next poll: a small part of the wait so far, so that little is added to it.
std::chrono::nanoseconds poll_delay(std::chrono::nanoseconds waited);

/// Watches one queue from the background, for as long as anything waits for it. It polls, since a back end's own wait
/// may spin, and may last until all later work is done too.
class Completions : public std::enable_shared_from_this<Completions> {
 public:
  /// Calls `action`, which must neither block nor throw, once the command is done or lost; in the order of the
  /// commands. Holds the queue until then.
  void add(std::shared_ptr<QueueState> queue, std::uint64_t sequence, std::function<void()> action);

  /// For what may block.
  const std::shared_ptr<background::Strand> callbacks = std::make_shared<background::Strand>();

 private:
  void watch(const std::shared_ptr<QueueState>& queue, background::Clock::time_point since);

  std::mutex mutex_;
  std::multimap<std::uint64_t, std::function<void()>> waiting_;
  bool is_watching_ = false;
};

}  // namespace dc::detail
