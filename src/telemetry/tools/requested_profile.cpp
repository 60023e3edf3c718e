/// The side of `dotcompute profile` that is in the program.
#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>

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
    if (!is_used_.load(std::memory_order_relaxed) && !is_used_.exchange(true)) write_after({});
  }

  void finish() {
    const std::lock_guard lock{writing_};
    has_finished_ = true;
    if (is_used_ && write()) replace(".ended", "");
  }

  Subscription attachment;

 private:
  /// Each time is followed by fifty times as long a rest.
  void write_after(Clock::duration last_time) {
    const auto again = [self = shared_from_this()] {
      if (background::is_exiting()) return;
      const Clock::time_point start = Clock::now();
      catch_up();
      const std::lock_guard lock{self->writing_};
      if (self->has_finished_) return;
      try {
        if (self->write()) return self->write_after(Clock::now() - start);
      } catch (const std::exception&) {
        return;  // The end of the program may find more memory.
      }
      // A program that outlives the command goes on at full speed.
      if (access(self->request_.folder.c_str(), F_OK) != 0) self->attachment.reset();
    };
    background::post(again, std::max<Clock::duration>(50 * last_time, std::chrono::milliseconds{100}));
  }

  bool write() {
    const Profile now = profile();
    return replace(".report", request_.is_json ? now.to_json() : now.report()) &&
           (request_.timeline_capacity == 0 || replace(".trace", now.to_trace()));
  }

  bool replace(std::string_view extension, std::string_view contents) const {
    const std::string draft = stem_ + ".draft";
    std::ofstream file{draft, std::ios::binary};
    file.write(contents.data(), std::ssize(contents));
    file.close();
    return file && std::rename(draft.c_str(), text(stem_, extension).c_str()) == 0;
  }

  const ProfileRequest request_;
  const std::string stem_;
  std::atomic<bool> is_used_ = false;
  std::mutex writing_;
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
    [[maybe_unused]] thread_local const LastLook last_look;
  }
}

}  // namespace
}  // namespace dc::detail::telemetry
