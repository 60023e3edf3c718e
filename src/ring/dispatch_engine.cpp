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
  struct Launched {
    std::size_t member;
    std::uint64_t sequence;
  };

  bool work(std::size_t /*thread*/) override {
    while (!machine_->control.is_interrupted()) {
      if (!round()) return true;
    }
    return false;
  }

  bool look_again(std::size_t /*thread*/) override { return round(); }

  /// Returns whether anything moved.
  bool round() {
    const Clock::time_point start = Clock::now();
    bool has_moved = false;
    try {
      has_moved = run_passes();
    } catch (...) {
      queue_->try_settle(queue_->submitted());
      throw;
    }
    has_moved = machine_->trim_outlets() || has_moved;
    adapt(has_moved, Clock::now() - start);
    return has_moved;
  }

  bool run_passes() {
    mirror_.to_device();
    std::vector<Launched> launches;
    for (Word pass = 0; pass < passes_; ++pass) {
      for (std::size_t member = 0; member < invocations_.size(); ++member) {
        Invocation& invocation = invocations_[member];
        invocation.refresh();
        invocation.plan().budget = budget_;
        invocation.plan().now = now_ = next_time(now_);
        launches.push_back({member, invocation.submit(*queue_)});
      }
    }
    bool has_trapped = false;
    for (const auto& [member, sequence] : launches) {
      note_running(member);
      has_trapped = finish(*queue_, sequence, member) || has_trapped;
    }
    note_running(std::nullopt);
    const Word pulse = mirror_.to_host();
    return std::exchange(pulse_, pulse) != pulse || has_trapped;
  }

  void note_running(std::optional<std::size_t> member) {
    const std::lock_guard lock{mutex_};
    running_ = member;
    since_ = Clock::now();
  }

  /// A round is to be long enough to pay for its copies, and short enough for a pause or a shutdown to wait for.
  void adapt(bool has_moved, Clock::duration taken) {
    constexpr Word kMostTurns = 256;
    constexpr Word kMostPasses = 8;
    if (taken > 16ms) {
      budget_ = std::max<Word>(budget_ * 8ms / taken, 1);
      passes_ = 1;
    } else if (!has_moved) {
      budget_ = std::min(budget_, kFirstBudget);
      passes_ = 1;
    } else if (taken < 6ms && budget_ < kMostTurns) {
      budget_ *= 2;
    } else if (taken < 2ms && passes_ < kMostPasses) {
      ++passes_;
    }
  }

  static constexpr Word kFirstBudget = 8;

  const std::shared_ptr<QueueState> queue_;
  Mirror mirror_;
  std::deque<Invocation> invocations_;
  Word budget_ = kFirstBudget;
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
