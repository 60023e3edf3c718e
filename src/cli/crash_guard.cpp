#include "cli/crash_guard.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <string_view>

namespace dc::cli {
namespace {

char prefix[512];  // Not on the heap, which the kernel may have overwritten.
std::atomic_flag reported;

void say(std::string_view text) {
  [[maybe_unused]] const auto written = write(STDERR_FILENO, text.data(), text.size());
}

void report_crash(int signal) {
  while (reported.test_and_set()) pause();  // Several threads may crash at once.
  say(prefix);
  say(signal == SIGFPE ? "an integer division by zero, or one that overflows\n"
                       : "the likely cause is an index out of bounds, which --check would find\n");
  _exit(1);
}

}  // namespace

void blame_crashes_on(const std::string& kernel) {
  std::snprintf(prefix, sizeof prefix, "dotcompute: error: kernel '%.400s' crashed: ", kernel.c_str());
  struct sigaction action{};
  action.sa_handler = report_crash;
  // SIGABRT is how the C library ends a process whose heap it finds damaged.
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGABRT}) sigaction(signal, &action, nullptr);
}

}  // namespace dc::cli
