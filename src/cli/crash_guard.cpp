#include "cli/crash_guard.hpp"

#include <unistd.h>

#include <atomic>
#include <string_view>

namespace dc::cli {
namespace {

std::string prefix;
std::atomic_flag reported;

void say(std::string_view text) {
  [[maybe_unused]] const auto written = write(STDERR_FILENO, text.data(), text.size());
}

void report_crash(int signal) {
  while (reported.test_and_set()) pause();  // Several threads may crash at once.
  say(prefix);
  say(signal == SIGFPE ? "an integer division by zero, or one that overflows\n"
                       : "it touched memory outside its buffers; check its indices, and --grid against their sizes\n");
  _exit(1);
}

}  // namespace

CrashGuard::CrashGuard(const std::string& kernel) {
  prefix = "dotcompute: error: kernel '" + kernel + "' crashed: ";
  struct sigaction action{};
  action.sa_handler = report_crash;
  for (std::size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &action, &previous_[i]);
}

CrashGuard::~CrashGuard() {
  for (std::size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &previous_[i], nullptr);
}

}  // namespace dc::cli
