#include "cli/child.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <string_view>
#include <system_error>

#include "system/process.hpp"

namespace dc::cli {
namespace {

constexpr std::array kEndingSignals = {SIGINT, SIGQUIT, SIGTERM, SIGHUP};

std::atomic<pid_t> running_child = 0;

void pass_on(int signal, siginfo_t* origin, void* /*context*/) {
  // What comes from the terminal has gone to the program too.
  const int error = errno;
  if (const pid_t child = running_child; child != 0 && origin->si_pid != 0) kill(child, signal);
  errno = error;
}

std::vector<char*> environment_with(std::string& variable) {
  const std::string_view name = std::string_view{variable}.substr(0, variable.find('=') + 1);
  std::vector<char*> all{variable.data()};
  for (char** each = system::environment(); each != nullptr && *each != nullptr; ++each) {
    if (!std::string_view{*each}.starts_with(name)) all.push_back(*each);
  }
  all.push_back(nullptr);
  return all;
}

/// Returns an error's number, or 0.
int spawn(pid_t& child, std::vector<std::string>& words, ChildSettings settings, const sigset_t& mask) {
  std::vector<char*> arguments(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  const std::vector<char*> environment = environment_with(settings.variable);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (settings.output_to_errors) posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  sigset_t ignored_by_us;
  sigemptyset(&ignored_by_us);
  for (const int signal : {SIGPIPE, SIGXFSZ}) sigaddset(&ignored_by_us, signal);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &ignored_by_us);
  posix_spawnattr_setsigmask(&attributes, &mask);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
  const int error = posix_spawnp(&child, arguments[0], &actions, &attributes, arguments.data(), environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

}  // namespace

int run_child(std::vector<std::string> words, const ChildSettings& settings) {
  std::signal(SIGCHLD, SIG_DFL);  // Ignoring it would lose the status.
  sigset_t ending;
  sigset_t mask;
  sigemptyset(&ending);
  for (const int signal : kEndingSignals) sigaddset(&ending, signal);
  sigprocmask(SIG_BLOCK, &ending, &mask);
  pid_t child = 0;
  const int error = spawn(child, words, settings, mask);
  if (error == 0) {
    running_child = child;
    struct sigaction action{};
    action.sa_sigaction = pass_on;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    for (const int signal : kEndingSignals) sigaction(signal, &action, nullptr);
  }
  sigprocmask(SIG_SETMASK, &mask, nullptr);
  if (error != 0) throw std::system_error{error, std::generic_category(), "cannot run '" + words.front() + "'"};

  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  running_child = 0;
  return status;
}

}  // namespace dc::cli
