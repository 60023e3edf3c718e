/// The side of `dotcompute profile` that is in the program.
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <optional>

#include "runtime/background.hpp"
#include "runtime/per_process.hpp"
#include "system/process.hpp"
#include "telemetry/profiler/session.hpp"
#include "telemetry/tools/request.hpp"

namespace dc::detail::telemetry {
namespace {

using background::Clock;

/// Writes its files now and then, so that a program which is killed or crashes has a profile too.
class RequestedSession final : public Session, public std::enable_shared_from_this<RequestedSession> {
 public:
  explicit RequestedSession(const ProfileRequest& request)
      : Session(system::program_name(), {.timeline_capacity = request.timeline_capacity},
                Clock::time_point{std::chrono::nanoseconds{request.origin}}),
        request_(request),
        stem_(text(request.folder, "/", Clock::now().time_since_epoch().count(), "-", getpid())) {}

  void ended(const Activity& activity, std::any& note) override {
    Session::ended(activity, note);
    if (!is_used_.load(std::memory_order_relaxed) && !is_used_.exchange(true)) {
      const std::ofstream sign{stem_ + ".started"};
      write_after({});
    }
  }

  void finish() {
    const std::lock_guard lock{writing_};
    has_finished_ = true;
    next_trace_ = {};
    if (is_used_ && write()) replace(".ended", "");
  }

  Subscription attachment;

 private:
  /// Each writing of a file is followed by so many times as long a rest.
  static constexpr int kRest = 50;

  void write_after(Clock::duration last_time) {
    const auto again = [self = shared_from_this()] {
      if (background::is_exiting()) return;
      catch_up();
      const std::lock_guard lock{self->writing_};
      if (self->has_finished_) return;
      try {
        if (const auto taken = self->write()) return self->write_after(*taken);
      } catch (const std::exception&) {
        return;  // The end of the program may find more memory.
      }
      // A program that outlives the command goes on at full speed.
      if (access(self->request_.folder.c_str(), F_OK) != 0) self->attachment.reset();
    };
    using namespace std::chrono_literals;
    const auto least = std::clamp<Clock::duration>(Clock::now() - made_, 5ms, 100ms);  // Many crashes come early.
    background::post(again, std::max(kRest * last_time, least));
  }

  /// Returns how long the report has taken, or nothing if it fails.
  std::optional<Clock::duration> write() {
    const Clock::time_point start = Clock::now();
    const Profile now = profile();
    if (!replace(".report", request_.is_json ? now.to_json() : now.report())) return std::nullopt;
    const Clock::time_point reported = Clock::now();
    return request_.timeline_capacity == 0 || write_trace(now) ? std::optional{reported - start} : std::nullopt;
  }

  /// It takes far longer than the report, and so keeps its own pace.
  bool write_trace(const Profile& now) {
    const Clock::time_point start = Clock::now();
    const auto& entries = now.timeline->entries;
    const std::size_t facts =
        entries.size() + std::ranges::count_if(entries, [](const auto& each) { return each.device_time.has_value(); });
    if (start < next_trace_ || (facts == traced_facts_ && !has_finished_)) return true;
    const bool is_written = replace(".trace", now.to_trace());
    traced_facts_ = facts;
    next_trace_ = Clock::now() + kRest * (Clock::now() - start);
    return is_written;
  }

  bool replace(std::string_view extension, std::string_view contents) const {
    const std::string draft = stem_ + ".draft";
    std::ofstream file{draft, std::ios::binary};
    file << contents;
    file.close();
    return file && std::rename(draft.c_str(), text(stem_, extension).c_str()) == 0;
  }

  const ProfileRequest request_;
  const std::string stem_;
  const Clock::time_point made_ = Clock::now();
  std::atomic<bool> is_used_ = false;
  std::mutex writing_;  ///< Over the members below.
  Clock::time_point next_trace_{};
  std::size_t traced_facts_ = 0;
  bool has_finished_ = false;
};

using CurrentSession = PerProcess<std::shared_ptr<RequestedSession>>;

/// Never freed.
const ProfileRequest* the_request = nullptr;

void start_session() {
  const auto session = CurrentSession::get() = std::make_shared<RequestedSession>(*the_request);
  session->attachment = attach(session);
}

void finish_session() noexcept {
  try {
    if (const auto* session = CurrentSession::find()) (*session)->finish();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "dotcompute: cannot write the profile: %s\n", error.what());
  }
}

[[gnu::constructor]] void answer_profile_request() {
  const char* value = system::trusted_variable(ProfileRequest::kVariable);
  if (value == nullptr || *value == '\0') return;
  const std::optional<ProfileRequest> request = ProfileRequest::read(value);
  if (!request) {
    std::fputs("dotcompute: no profile is made, since the command is of another version than this library\n", stderr);
    return;
  }
  the_request = new ProfileRequest{*request};
  start_session();  // Its fork guard registers first, and so is up to date when the next runs.
  pthread_atfork(nullptr, nullptr, start_session);
  // This runs after the program's own handlers, when drivers may have shut down; the main thread's objects go before
  // all.
  static_cast<void>(std::atexit(finish_session));
  struct LastLook {
    ~LastLook() { catch_up(); }
  };
  if (system::is_main_thread()) {
    // NOLINTNEXTLINE(clang-diagnostic-exit-time-destructors): its end is the signal
    [[maybe_unused]] thread_local const LastLook last_look;
  }
}

}  // namespace
}  // namespace dc::detail::telemetry
