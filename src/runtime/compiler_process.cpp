#include "runtime/compiler_process.hpp"

#include <dotcompute/error.hpp>

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <system_error>
#include <utility>

#include "runtime/installation.hpp"

namespace dc::detail {
namespace {

using Clock = std::chrono::steady_clock;

struct TimedOut {};
struct Disconnected {};

std::string error_text(int code) { return std::generic_category().message(code); }

/// Whether the socket became ready, or was closed, in time.
bool await(int socket, short events, Clock::time_point deadline) {
  while (true) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
    pollfd watched{socket, events, 0};
    if (poll(&watched, 1, static_cast<int>(std::clamp<std::int64_t>(left, 0, 60'000))) > 0) return true;
    if (left <= 0) return false;
  }
}

void send_all(int socket, std::string_view bytes, Clock::time_point deadline) {
  while (!bytes.empty()) {
    if (!await(socket, POLLOUT, deadline)) throw TimedOut{};
    const ssize_t sent = ::send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && errno != EINTR && errno != EAGAIN) throw Disconnected{};
    if (sent > 0) bytes.remove_prefix(sent);
  }
}

/// Grows `bytes` only as data arrives, so that a damaged header cannot ask for all memory.
void receive_up_to(int socket, std::string& bytes, std::uint64_t size, Clock::time_point deadline) {
  while (bytes.size() < size) {
    if (!await(socket, POLLIN, deadline)) throw TimedOut{};
    const std::size_t had = bytes.size();
    bytes.resize(std::min<std::uint64_t>(size, had + (1 << 20)));
    const ssize_t received = recv(socket, bytes.data() + had, bytes.size() - had, MSG_DONTWAIT);
    if (received == 0 || (received < 0 && errno != EINTR && errno != EAGAIN)) throw Disconnected{};
    bytes.resize(had + std::max<ssize_t>(received, 0));
  }
}

/// The end of what the worker wrote to its standard error, on a new line.
std::string last_words(int errors) {
  std::string text(4096, '\0');
  const off_t start = std::max<off_t>(lseek(errors, 0, SEEK_CUR) - static_cast<off_t>(text.size()), 0);
  text.resize(std::max<ssize_t>(pread(errors, text.data(), text.size(), start), 0));
  while (text.ends_with('\n')) text.pop_back();
  return text.empty() ? text : "\n" + text;
}

/// Keeps a descriptor off 0 to 2, where it lands if the application has closed those.
int above_standard_streams(int descriptor) {
  if (descriptor > STDERR_FILENO) return descriptor;
  const int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(descriptor);
  return moved;
}

/// Returns an `errno` value. The worker gets these as its standard streams, and no other descriptor of ours.
int spawn_worker(const std::string& program, int socket, int errors, pid_t& worker) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, socket, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

  // In a group of its own, it is spared a Ctrl-C that the application handles and survives.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

  const char* const arguments[] = {program.c_str(), "serve", nullptr};
  const int error =
      posix_spawnp(&worker, program.c_str(), &actions, &attributes, const_cast<char* const*>(arguments), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

}  // namespace

CompilerProcess::CompilerProcess(std::string program, std::chrono::milliseconds timeout, std::uint64_t /*memory_limit*/)
    : program_(std::move(program)), timeout_(timeout) {
  if (program_.empty()) program_ = std::filesystem::path{own_folder()}.parent_path() / "bin" / "dotcompute-compiler";
}

CompilerProcess::~CompilerProcess() { stop(); }

bundle::Reply CompilerProcess::send(bundle::Request request) {
  std::error_code ignored;
  if (request.working_directory.empty()) request.working_directory = std::filesystem::current_path(ignored);
  const std::string message = bundle::write_message(request);

  const std::lock_guard lock{mutex_};
  // An idle worker says nothing, so a readable socket means that it has died since the last request.
  if (socket_ >= 0 && (owner_ != getpid() || await(socket_, POLLIN, Clock::now()))) stop();
  if (socket_ < 0) start();

  constexpr std::chrono::milliseconds kForever = std::chrono::years{10};
  const auto deadline = Clock::now() + (timeout_.count() > 0 ? std::min(timeout_, kForever) : kForever);
  std::string failure;
  try {
    send_all(socket_, message, deadline);
    std::string reply;
    receive_up_to(socket_, reply, bundle::kMessageHeaderSize, deadline);
    receive_up_to(socket_, reply, bundle::message_size(reply), deadline);
    return bundle::read_reply(reply);
  } catch (const TimedOut&) {
    stop();
    failure = "was stopped at its time limit of " + std::to_string(timeout_.count()) +
              " ms; Options::compile_timeout sets the limit";
  } catch (const Disconnected&) {
    failure = stop();
  } catch (const bundle::FormatError& error) {
    stop();
    failure = std::string{"gave an answer that cannot be read: "} + error.what();
  } catch (...) {
    stop();  // Half a message may be left in the socket.
    throw;
  }
  const bool is_source = request.action != bundle::Request::Action::Lower;
  throw CompilationError{"cannot compile '" + request.options.name + "': the compiler '" + program_ + "' " + failure,
                         {},
                         is_source ? std::move(request.input) : std::string{}};
}

void CompilerProcess::start() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    throw CompilationError{"cannot make a socket for the compiler: " + error_text(errno)};
  }
  const int ours = above_standard_streams(ends[0]);
  const int theirs = above_standard_streams(ends[1]);
  const int errors = above_standard_streams(memfd_create("dotcompute-compiler-errors", MFD_CLOEXEC));
  const int error = ours < 0 || theirs < 0 || errors < 0 ? EMFILE : spawn_worker(program_, theirs, errors, worker_);
  close(theirs);
  if (error != 0) {
    close(ours);
    close(errors);
    throw CompilationError{"cannot start the compiler '" + program_ + "': " + error_text(error) +
                           "; install it there, or give its path in DOTCOMPUTE_COMPILER or Options::compiler"};
  }
  socket_ = ours;
  errors_ = errors;
  owner_ = getpid();
}

std::string CompilerProcess::stop() {
  if (socket_ < 0) return {};
  int status = 0;
  pid_t ended = -1;
  if (owner_ == getpid()) {
    // Asking first keeps the signal from a stranger, if the application has reaped the worker itself. One that is
    // already on its way out keeps its own status.
    ended = waitpid(worker_, &status, WNOHANG);
    if (ended == 0) {
      kill(-worker_, SIGKILL);
      do {
        ended = waitpid(worker_, &status, 0);
      } while (ended < 0 && errno == EINTR);
    }
  }
  close(std::exchange(socket_, -1));
  const std::string said = last_words(errors_);
  close(std::exchange(errors_, -1));
  if (ended < 0) return "ended without an answer" + said;
  if (WIFSIGNALED(status)) return std::string{"crashed ("} + strsignal(WTERMSIG(status)) + ")" + said;
  return "exited with status " + std::to_string(WEXITSTATUS(status)) + " without an answer" + said;
}

}  // namespace dc::detail
