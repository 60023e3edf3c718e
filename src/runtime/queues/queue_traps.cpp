/// How a trap reaches the waits of its own queue, and of the queues whose work was ordered after it.
#include <dotcompute/error.hpp>

#include <algorithm>

#include "bundle/bundle.hpp"
#include "runtime/findings.hpp"
#include "runtime/queues/queue_state.hpp"
#include "runtime/services.hpp"

namespace dc::detail {
namespace {

KernelError describe_fault(const dc_fault& fault, const bundle::Kernel* kernel, const std::string& device) {
  const std::string name = kernel != nullptr ? kernel->signature.name : "?";
  bundle::TrapSite site{"", "an unknown trap"};
  if (fault.site == DC_SITE_OUT_OF_MEMORY) {
    site.message =
        "a group did not run, for lack of memory for the local variables that its items keep across a barrier; use "
        "smaller groups or smaller local arrays";
  } else if (kernel != nullptr && fault.site < kernel->traps.size()) {
    site = kernel->traps[fault.site];
  }
  return {text(site.location, site.location.empty() ? "" : ": ", site.message, ", in kernel '", name, "' at item (",
               fault.item[0], ", ", fault.item[1], ", ", fault.item[2], ") on ", device),
          name,
          site.location,
          {fault.item[0], fault.item[1], fault.item[2]}};
}

}  // namespace

/// Shared by the queues that owe a report, of which the first to be waited for gives it.
struct QueueState::Trap {
  Trap(KernelError described, const QueueState& queue)
      : error(std::move(described)), origin(queue.self_), services(queue.services_) {}
  Trap(std::shared_ptr<CheckReport> found, const QueueState& queue)
      : report(std::move(found)), services(queue.services_) {}
  Trap(const Trap&) = delete;
  Trap& operator=(const Trap&) = delete;
  ~Trap() {
    if (reported || services->fork_guard.inherited()) return;
    services->log(LogComponent::Kernel, LogLevel::Error,
                  "nothing waited for this failure: ", report ? report->close().what() : error->what());
  }

  /// Whether the caller is the one to report it.
  bool claim() {
    if (const auto queue = origin.lock()) queue->clear_fault(*this);
    return !reported.exchange(true);
  }

  /// Findings also tell of the queue's `own` trap, if it has one, which may well be their cause.
  void throw_once(Trap* own) {
    if (!claim()) return;
    if (!report) throw KernelError{*error};
    const CheckError found = report->close();
    const bool has_trap = own != nullptr && own->claim();
    throw CheckError{text(has_trap ? own->error->what() : "", has_trap ? "\n" : "", found.what()), found.findings()};
  }

  /// One of these two.
  const std::optional<KernelError> error;
  const std::shared_ptr<CheckReport> report;
  const std::weak_ptr<QueueState> origin;
  const std::shared_ptr<Services> services;
  std::atomic<bool> reported = false;
};

void QueueState::report_trap() {
  if (!may_owe_report()) return;
  collect_traps();
  std::unique_lock lock{mutex_};
  const bool has_trapped = has_fault();
  if (has_trapped) wait_until_idle();
  adopt_reports();
  std::vector<std::shared_ptr<Trap>> traps;
  std::ranges::transform(inherited_, std::back_inserter(traps), &Inherited::trap);
  if (has_trapped) traps.push_back(own_trap());
  lock.unlock();
  for (const auto& trap : traps) trap->throw_once(has_trapped ? traps.back().get() : nullptr);
}

void QueueState::inherit_traps(QueueState& other, std::uint64_t sequence) {
  if (&other == this || !other.may_owe_report()) return;
  driver_->fork_guard.check();
  other.driver_->fork_guard.check();
  other.collect_traps();
  const auto traps = other.traps_up_to(sequence);
  const std::lock_guard lock{mutex_};
  add_inherited(traps, submitted() + 1);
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
    if (inherited.command <= sequence) traps.push_back(inherited.trap);
  }
  // A command that is done has written all of the record. A later one may not have got to the tag yet.
  const std::uint64_t last = std::min(sequence, done());
  const Tag tag = Tag::from(__atomic_load_n(&fault_->tag, __ATOMIC_ACQUIRE));
  if (has_fault() && tag.kernel != 0 && tag.is_up_to(last)) traps.push_back(own_trap());
  return traps;
}

void QueueState::add_inherited(std::span<const std::shared_ptr<Trap>> traps, std::uint64_t command) {
  for (const auto& trap : traps) {
    if (role_ == Role::Transfers) break;
    const auto known = std::ranges::find(inherited_, trap, &Inherited::trap);
    if (known == inherited_.end()) {
      inherited_.push_back({trap, command});
    } else {
      known->command = std::min(known->command, command);
    }
  }
  std::erase_if(inherited_, [](const Inherited& inherited) { return inherited.trap->reported.load(); });
  has_upstream_.store(!sources_.empty() || !inherited_.empty(), std::memory_order_release);
}

void QueueState::adopt_reports() {
  journals_.hand_over([&](const Journals::Owed& owed) {
    const auto trap = std::make_shared<Trap>(owed.report, *this);
    add_inherited({&trap, 1}, owed.sequence);
  });
}

const std::shared_ptr<QueueState::Trap>& QueueState::own_trap() {
  if (!trap_) {
    const auto running = std::ranges::find(running_, Tag::from(fault_->tag).kernel, &Running::number);
    trap_ = std::make_shared<Trap>(
        describe_fault(*fault_, running != running_.end() ? running->kernel : nullptr, driver_->id), *this);
  }
  return trap_;
}

void QueueState::clear_fault(const Trap& trap) {
  const std::lock_guard lock{mutex_};
  if (trap_.get() != &trap) return;
  wait_until_idle();
  trap_.reset();
  __atomic_store_n(&fault_->tag, 0, __ATOMIC_RELAXED);
  __atomic_store_n(&fault_->claimed, 0, __ATOMIC_RELEASE);
}

void QueueState::wait_until_idle() {
  if (is_done(submitted()) || driver_->health->is_lost()) return;
  std::uint64_t done = 0;
  if (driver_->plugin.queue_wait(queue_, submitted(), &done) != DC_OK) {
    driver_->fail(DC_DEVICE_LOST, "finish a kernel that trapped");
  }
  advance(done);
}

}  // namespace dc::detail
