#include "cpu/scaling.hpp"

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <deque>
#include <filesystem>
#include <optional>
#include <stdexcept>

#include "cpu/peers.hpp"
#include "table.hpp"

namespace bench {
namespace {

struct OneCoreTimes {
  double tuned = 0;
  double openmp = 0;
};

template <class Message>
bool send_message(int socket, const Message& message) {
  return send(socket, &message, sizeof message, MSG_NOSIGNAL) == sizeof message;
}

template <class Message>
std::optional<Message> receive_message(int socket) {
  Message message{};
  if (recv(socket, &message, sizeof message, MSG_WAITALL) != sizeof message) return std::nullopt;
  return message;
}

cpu_set_t current_affinity() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) throw std::runtime_error{"cannot read the affinity"};
  return cores;
}

std::vector<int> allowed_cores() {
  const cpu_set_t affinity = current_affinity();
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &affinity)) cores.push_back(core);
  }
  return cores;
}

/// This program again, on one core. It sends a byte when it has tuned and checked, and its times when it is sent one.
class OneCoreChild {
 public:
  OneCoreChild(int core, const std::string& kernel, std::vector<std::string> command) {
    command.insert(command.begin(),
                   {std::filesystem::read_symlink("/proc/self/exe"), kRoleOption, kOneCoreRole, "--filter", kernel});
    std::vector<char*> words(command.size() + 1);
    for (std::size_t i = 0; i < command.size(); ++i) words[i] = command[i].data();
    std::string one_thread = "OMP_NUM_THREADS=1";
    std::vector<char*> variables = {one_thread.data()};
    for (char** variable = environ; *variable != nullptr; ++variable) {
      if (!std::string_view{*variable}.starts_with("OMP_")) variables.push_back(*variable);
    }
    variables.push_back(nullptr);

    const cpu_set_t all = current_affinity();
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(core, &one);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) throw std::runtime_error{"socketpair failed"};
    socket_ = ends[0];
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    // The child inherits this thread's affinity. If it does not start, its socket reads as closed.
    if (sched_setaffinity(0, sizeof one, &one) != 0 ||
        posix_spawn(&process_, words[0], &actions, nullptr, words.data(), variables.data()) != 0) {
      process_ = 0;
    }
    sched_setaffinity(0, sizeof all, &all);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
  }
  OneCoreChild(const OneCoreChild&) = delete;
  OneCoreChild& operator=(const OneCoreChild&) = delete;
  ~OneCoreChild() {
    close(socket_);
    if (process_ != 0) waitpid(process_, nullptr, 0);
  }

  void wait_until_ready() const { receive_message<char>(socket_); }

  /// Nothing if the child has failed.
  std::optional<OneCoreTimes> measure() const {
    return send_message(socket_, '!') ? receive_message<OneCoreTimes>(socket_) : std::nullopt;
  }

 private:
  int socket_ = -1;
  pid_t process_ = 0;
};

/// Of five runs, or of as many as start within a second.
double best_time(const Trial& trial) {
  double best = trial.run();
  double spent = best;
  for (int runs = 1; runs < 5 && spent < 1000; ++runs) {
    const double time = trial.run();
    best = std::min(best, time);
    spent += time;
  }
  return best;
}

}  // namespace

bool print_scaling(const Results& all_cores, const std::vector<std::string>& arguments) {
  Results kernels = without_memory_bound(all_cores);
  std::erase_if(kernels, [](const Outcome& outcome) { return !outcome.milliseconds.contains(kOpenMp); });
  const std::vector<int> cores = allowed_cores();
  if (kernels.empty() || cores.size() == 1) return true;

  // They tune side by side, which is slow on one core, but are timed one at a time.
  std::deque<OneCoreChild> children;
  for (std::size_t index = 0; index < kernels.size(); ++index) {
    children.emplace_back(cores[index * cores.size() / kernels.size()], kernels[index].name, arguments);
  }
  for (const OneCoreChild& child : children) child.wait_until_ready();

  std::printf("\nFrom 1 core to %zu, in milliseconds. Our code is tuned for each.\n\n", cores.size());
  const Table table{
      {{"Kernel", -26}, {"tuned, 1"}, {"tuned, all"}, {"scaling"}, {"OpenMP, 1"}, {"OpenMP, all"}, {"scaling"}}};
  std::vector<double> ours;
  std::vector<double> theirs;
  for (const Outcome& outcome : kernels) {
    const std::optional<OneCoreTimes> one = children.front().measure();
    children.pop_front();
    if (!one) {
      table.print_row({outcome.name, "FAILED"});
      continue;
    }
    const double tuned = outcome.milliseconds.at(kTuned);
    const double openmp = outcome.milliseconds.at(kOpenMp);
    table.print_row({outcome.name, fixed(one->tuned, 3), fixed(tuned, 3),
                     fixed(ours.emplace_back(one->tuned / tuned), 2) + "x", fixed(one->openmp, 3), fixed(openmp, 3),
                     fixed(theirs.emplace_back(one->openmp / openmp), 2) + "x"});
  }
  if (ours.size() != kernels.size()) return false;

  const double mean = geometric_mean(ours);
  const double openmp_mean = geometric_mean(theirs);
  table.print_row({"geometric mean", "", "", fixed(mean, 2) + "x", "", "", fixed(openmp_mean, 2) + "x"});
  const double least = std::min(13.0 / 16 * static_cast<double>(cores.size()), openmp_mean);
  std::printf(
      "\n- Scaling, geometric mean (of %zu): %.3fx; the target of at least %.2fx (13 for every 16 cores, or OpenMP's "
      "if "
      "that is less) is %s\n",
      ours.size(), mean, least, mean >= least ? "met" : "MISSED");
  return true;
}

void serve_one_core(const Contestant& tuned, const Contestant& openmp, const Problem& problem) {
  const Trial ours = tuned.prepare(problem);
  ours.check();
  const Trial theirs = openmp.prepare(problem);
  theirs.check();
  if (!send_message(STDIN_FILENO, '!') || !receive_message<char>(STDIN_FILENO)) return;
  send_message(STDIN_FILENO, OneCoreTimes{best_time(ours), best_time(theirs)});
}

}  // namespace bench
