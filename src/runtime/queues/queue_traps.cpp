/// How a trap reaches the waits of its own queue, and of the queues whose work was ordered after it.
#include <dotcompute/error.hpp>

#include <algorithm>
#include <utility>

#include "runtime/checks/findings.hpp"
#include "runtime/queues/queue_state.hpp"
#include "runtime/services.hpp"

namespace dc::detail {
namespace {

/// How many of a queue's traps are kept for their launches' events, and how many for any wait.
constexpr std::size_t kMostOwnTraps = 4096;
constexpr std::size_t kMostOwedTraps = 64;
constexpr std::uint64_t kRunsBetweenSifts = 256;

bool is_same_queue(const std::weak_ptr<QueueState>& one, const std::weak_ptr<QueueState>& other) {
  return !one.owner_before(other) && !other.owner_before(one);
}

}  // namespace

/// Shared by the queues that owe a report, of which the first to be waited for gives it.
struct QueueState::Trap {
  Trap(const Faults::Owed& owed, const QueueState& queue)
      : error(owed.error),
        sequence(owed.sequence),
        origin(queue.self_),
        family(queue.family_),
        services(queue.services_) {}
  Trap(const Journals::Owed& owed, const QueueState& queue)
      : report(owed.report),
        sequence(owed.sequence),
        origin(queue.self_),
        family(queue.family_),
        services(queue.services_) {}
  Trap(const Trap&) = delete;
  Trap& operator=(const Trap&) = delete;
  ~Trap() {
    if (reported || services->fork_guard.inherited()) return;
    services->log(LogComponent::Kernel, LogLevel::Error,
                  "nothing waited for this failure: ", report ? report->close().what() : error->what());
  }

  /// One of these two.
  const std::optional<KernelError> error;
  const std::shared_ptr<CheckReport> report;
  const std::uint64_t sequence;
  const std::weak_ptr<QueueState> origin;
  const std::weak_ptr<QueueState> family;
  const std::shared_ptr<Services> services;
  std::atomic<bool> reported = false;
  std::atomic<bool> launch_told = false;
};

void QueueState::report_trap(std::uint64_t sequence, Interest interest) {
  if (!may_owe_report() && (interest == Interest::Point || !has_trapped_)) return;
  collect_traps();
  std::unique_lock lock{mutex_};
  adopt_reports();
  std::vector<std::shared_ptr<Trap>> owed;
  for (const auto& [trap, command] : inherited_) {
    if (command <= sequence) owed.push_back(trap);
  }
  lock.unlock();
  const std::shared_ptr<Trap> own = interest != Interest::Point ? trap_of(sequence) : nullptr;

  // One error stands for a queue's findings and for all of its traps that the wait covers. Findings are the likely
  // cause of a trap, and so go with it.
  std::shared_ptr<Trap> trap;
  std::shared_ptr<Trap> findings;
  if (own && (interest == Interest::Outcome || !own->launch_told.exchange(true))) (trap = own)->reported = true;
  std::size_t others = 0;
  for (const auto& each : owed) {
    const std::shared_ptr<Trap>& chosen = trap ? trap : findings;
    if ((chosen && !is_same_queue(each->family, chosen->family)) || (each->report && findings)) continue;
    if (each->reported.exchange(true)) continue;
    std::shared_ptr<Trap>& place = each->report ? findings : trap;
    others += place ? 1 : 0;
    if (!place) place = each;
  }
  std::string message = trap ? trap->error->what() : "";
  if (others != 0) message += "; other launches of its queue have trapped too";
  if (findings) {
    const CheckError found = findings->report->close();
    throw CheckError{text(message, trap ? "\n" : "", found.what()), found.findings()};
  }
  if (trap) throw KernelError{message, trap->error->kernel(), trap->error->location(), trap->error->item()};
}

void QueueState::inherit_traps(QueueState& other, std::uint64_t sequence) {
  if (&other == this || !other.may_owe_report()) return;
  driver_->fork_guard.check();
  other.driver_->fork_guard.check();
  other.collect_traps();
  auto traps = other.traps_up_to(sequence);
  std::unique_lock lock{mutex_};
  const auto is_known = [&](const std::shared_ptr<Trap>& trap) {
    return std::ranges::any_of(inherited_,
                               [&](const Inherited& each) { return each.trap == trap && each.command <= submitted(); });
  };
  // In a full list, an earlier one would take the place of the latest.
  add_inherited({}, 0);
  if (inherited_.size() > kMostOwedTraps && !traps.empty() && is_known(traps.back())) return;
  std::erase_if(traps, is_known);
  if (traps.empty() || role_ == Role::Transfers) return;
  add_inherited(traps, submitted() + 1);
  lock.unlock();
  // The traps get a command of their own, so that every wait from now on covers them, and no earlier event does.
  try {
    submit_timestamp();
  } catch (const Error&) {
    lock.lock();
    add_inherited(traps, driver_->health->is_lost() ? done() : submitted());
  }
}

bool QueueState::owes_report(std::uint64_t sequence) {
  collect_traps();
  return !traps_up_to(sequence).empty();
}

void QueueState::collect_traps() {
  if (!has_upstream_.load(std::memory_order_acquire)) return;
  const std::lock_guard collecting{*collecting_};
  // Depth first, and without recursion, since a chain of queues may be long. A source leads only to older ones.
  std::vector<Point> path;
  while (true) {
    QueueState& queue = path.empty() ? *this : *path.back().queue;
    const std::optional<Source> source = queue.first_source(path.empty() ? done() : path.back().sequence);
    if (!source) {
      if (path.empty()) return;
      path.pop_back();
      continue;
    }
    const auto& [other, sequence] = source->followed;
    other->advance(sequence);
    if (other->first_source(sequence)) {
      path.push_back(source->followed);
      continue;
    }
    const auto traps = other->traps_up_to(sequence);
    const std::lock_guard lock{queue.mutex_};
    queue.sources_.pop_front();
    queue.add_inherited(traps, source->command);
  }
}

std::optional<QueueState::Source> QueueState::first_source(std::uint64_t done) {
  const std::lock_guard lock{mutex_};
  if (!sources_.empty() && sources_.front().command <= done) return sources_.front();
  release_finished();
  add_inherited({}, 0);
  return std::nullopt;
}

std::vector<std::shared_ptr<QueueState::Trap>> QueueState::traps_up_to(std::uint64_t sequence) {
  std::vector<std::shared_ptr<Trap>> traps;
  if (!may_owe_report()) return traps;
  const std::lock_guard lock{mutex_};
  adopt_reports();
  for (const Inherited& inherited : inherited_) {
    if (inherited.command <= sequence && !inherited.trap->reported) traps.push_back(inherited.trap);
  }
  return traps;
}

void QueueState::add_inherited(std::span<const std::shared_ptr<Trap>> traps, std::uint64_t command) {
  const auto is_foreign = [&](const Inherited& each) { return !is_same_queue(each.trap->origin, self_); };
  std::erase_if(inherited_, [](const Inherited& inherited) { return inherited.trap->reported.load(); });
  for (const auto& trap : traps) {
    if (role_ == Role::Transfers || trap->reported) continue;
    const Inherited added{trap, command};
    auto place = std::ranges::find(inherited_, trap, &Inherited::trap);
    // Along a chain of queues that nobody waits for, the first and the latest stand for all.
    if (place == inherited_.end() && inherited_.size() > kMostOwedTraps && is_foreign(added)) {
      place = std::find_if(inherited_.begin() + kMostOwedTraps, inherited_.end(), is_foreign);
    }
    if (place == inherited_.end()) {
      inherited_.push_back(added);
    } else {
      *place = {trap, place->trap == trap ? std::min(place->command, command) : command};
    }
  }
  has_upstream_.store(!sources_.empty() || !inherited_.empty(), std::memory_order_release);
}

void QueueState::adopt_reports() {
  journals_.hand_over([&](const Journals::Owed& owed) {
    const auto trap = std::make_shared<Trap>(owed, *this);
    add_inherited({&trap, 1}, owed.sequence);
  });
  faults_.hand_over([&](const Faults::Owed& owed) {
    // Of a long run that nobody waits for, the first and the latest stand for all.
    if (inherited_.size() >= kMostOwedTraps && !own_traps_.empty()) own_traps_.back()->reported = true;
    if (own_traps_.size() == kMostOwnTraps) own_traps_.pop_front();
    has_trapped_ = true;
    add_inherited({&own_traps_.emplace_back(std::make_shared<Trap>(owed, *this)), 1}, owed.sequence);
  });
}

std::shared_ptr<QueueState::Trap> QueueState::own_trap(std::uint64_t after, std::uint64_t last) const {
  std::shared_ptr<Trap> first;
  for (auto trap = own_traps_.rbegin(); trap != own_traps_.rend() && (*trap)->sequence > after; ++trap) {
    if ((*trap)->sequence <= last) first = *trap;
  }
  return first;
}

std::shared_ptr<QueueState::Trap> QueueState::trap_of(std::uint64_t sequence) {
  std::unique_lock lock{mutex_};
  const auto run = graph_runs_.find(sequence);
  if (run == graph_runs_.end()) return own_trap(sequence - 1, sequence);
  const std::vector<Stretch> stretches = run->second;
  lock.unlock();
  for (const auto& [side, after, last] : stretches) {
    QueueState& queue = side ? *side : *this;
    const std::lock_guard own{queue.mutex_};
    queue.adopt_reports();
    if (std::shared_ptr<Trap> trap = queue.own_trap(after, last)) return trap;
  }
  return nullptr;
}

std::uint64_t QueueState::stand_for(std::vector<Stretch> stretches) {
  for (Stretch& stretch : stretches)
    stretch.queue = stretch.queue.get() != this ? stretch.queue->self_.lock() : nullptr;
  const std::uint64_t sequence = frontier();
  std::unique_lock lock{mutex_};
  std::ranges::move(stretches, std::back_inserter(graph_runs_[sequence]));
  has_trapped_ = true;
  const bool is_due = ++graph_run_count_ % kRunsBetweenSifts == 0;
  lock.unlock();
  if (is_due) sift_graph_runs();
  return sequence;
}

void QueueState::sift_graph_runs() {
  try_poll(submitted());
  const std::uint64_t finished = done();
  collect_traps();
  std::unique_lock lock{mutex_};
  if (finished <= sifted_) return;
  std::vector<std::uint64_t> clean;
  const auto first = graph_runs_.lower_bound(std::exchange(sifted_, finished));
  // Not the run at `finished` itself, which one without commands may yet join.
  for (auto run = first; run != graph_runs_.end() && run->first < finished; ++run) clean.push_back(run->first);
  lock.unlock();
  std::erase_if(clean, [&](std::uint64_t run) { return trap_of(run) != nullptr; });
  lock.lock();
  for (const std::uint64_t run : clean) graph_runs_.erase(run);
  auto kept = static_cast<std::size_t>(std::distance(graph_runs_.begin(), graph_runs_.lower_bound(finished)));
  for (; kept > kMostOwnTraps; --kept) graph_runs_.erase(graph_runs_.begin());
}

}  // namespace dc::detail
