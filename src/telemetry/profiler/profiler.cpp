#include <dotcompute/profiler.hpp>

#include <mutex>
#include <optional>

#include "runtime/fork_guard.hpp"
#include "telemetry/profiler/session.hpp"

namespace dc {

struct Profiler::State {
  const detail::ForkGuard fork_guard;
  std::mutex mutex;
  std::shared_ptr<detail::telemetry::Session> session;
  Subscription attachment;
  std::optional<Profile> last;
};

Profiler::Profiler(std::string_view name, const ProfilerOptions& options) : state_(std::make_shared<State>()) {
  state_->session = std::make_shared<detail::telemetry::Session>(name, options);
  state_->attachment = attach(state_->session);
}

Profile Profiler::snapshot() const {
  state_->fork_guard.check();
  catch_up(CatchUp::Poll);
  const std::lock_guard lock{state_->mutex};
  return state_->last ? *state_->last : state_->session->profile();
}

Profile Profiler::stop() const {
  state_->fork_guard.check();
  std::unique_lock lock{state_->mutex};
  if (state_->last) return *state_->last;
  lock.unlock();
  catch_up(CatchUp::Wait);
  lock.lock();
  if (state_->last) return *state_->last;
  state_->attachment.reset();
  const Profile& last = state_->last.emplace(state_->session->profile());
  state_->session.reset();
  return last;
}

}  // namespace dc
