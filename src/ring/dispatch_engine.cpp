/// The engine of any device. A round launches each kernel in turn for a bounded number of messages.
#include <algorithm>
#include <deque>
#include <mutex>

#include "ring/engine.hpp"
#include "ring/mirror.hpp"
#include "runtime/device_state.hpp"
#include "runtime/queues/queue_state.hpp"

namespace dc::detail::ring {
namespace {

using namespace std::chrono_literals;

class DispatchEngine final : public Engine {
 public:
  explicit DispatchEngine(std::shared_ptr<Machine> machine)
      : Engine(std::move(machine)), queue_(machine_->device->new_queue()), mirror_(*machine_, *queue_) {
    for (const Member& member : machine_->members) invocations_.emplace_back(member).plan().epoch = 1;
  }

  std::optional<std::size_t> running_since(Clock::time_point time) override {
    const std::lock_guard lock{mutex_};
    if (!running_ || since_ > time) return std::nullopt;
    return running_;
  }

 private:
  bool work(std::size_t /*thread*/) override {
    while (!machine_->control.is_interrupted()) {
      if (!round()) return true;
    }
    return false;
  }

  bool look_again(std::size_t /*thread*/) override { return round(); }

  /// Returns whether anything moved.
  bool round() {
    bool has_moved = false;
    try {
      has_moved = run_passes();
    } catch (...) {
      queue_->try_settle(queue_->submitted());
      throw;
    }
    has_moved = machine_->trim_outlets() || has_moved;
    passes_ = has_moved ? std::min(passes_ + 1, kMostPasses) : 1;
    if (!has_moved) budget_ = std::min(budget_, kMostTurns / 8);
    return has_moved;
  }

  /// While work goes on, several passes share the copies of the window. A pause or a shutdown waits for only one.
  bool run_passes() {
    mirror_.to_device();
    const Clock::time_point start = Clock::now();
    Clock::duration longest{};
    bool has_trapped = false;
    Word passes = 0;
    for (Clock::time_point now = start; passes < passes_ && now - start < 2ms; ++passes) {
      has_trapped = pass() || has_trapped;
      const Clock::time_point before = std::exchange(now, Clock::now());
      longest = std::max(longest, now - before);
      if (machine_->control.is_interrupted()) break;
    }
    const Word pulse = mirror_.to_host();
    const bool has_moved = std::exchange(pulse_, pulse) != pulse || has_trapped;
    if (has_moved) budget_ = next_budget(budget_, longest, 6ms, kMostTurns);
    return has_moved;
  }

  /// Returns whether a handler has trapped.
  bool pass() {
    std::vector<std::uint64_t> launches;
    for (Invocation& invocation : invocations_) {
      invocation.refresh();
      invocation.plan().budget = budget_;
      invocation.plan().now = now_ = next_time(now_);
      launches.push_back(invocation.submit(*queue_));
    }
    bool has_trapped = false;
    for (std::size_t member = 0; member < launches.size(); ++member) {
      note_running(member);
      has_trapped = finish(*queue_, launches[member], member) || has_trapped;
    }
    note_running(std::nullopt);
    return has_trapped;
  }

  void note_running(std::optional<std::size_t> member) {
    const std::lock_guard lock{mutex_};
    running_ = member;
    since_ = Clock::now();
  }

  static constexpr Word kMostTurns = 64;
  static constexpr Word kMostPasses = 8;

  const std::shared_ptr<QueueState> queue_;
  Mirror mirror_;
  std::deque<Invocation> invocations_;
  Word budget_ = 1;
  Word passes_ = 1;
  Word now_ = 1;
  Word pulse_ = 0;

  std::mutex mutex_;
  std::optional<std::size_t> running_;
  Clock::time_point since_;
};

}  // namespace

std::shared_ptr<Engine> make_dispatch_engine(std::shared_ptr<Machine> machine) {
  return std::make_shared<DispatchEngine>(std::move(machine));
}

}  // namespace dc::detail::ring
