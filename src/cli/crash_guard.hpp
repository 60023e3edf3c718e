#pragma once

#include <array>
#include <csignal>
#include <string>

namespace dc::cli {

/// A CPU kernel runs in this process, and a stray index can bring it down. While a guard lives, that ends the process
/// with a message and status 1. Only one may live at a time.
class CrashGuard {
 public:
  explicit CrashGuard(const std::string& kernel);
  CrashGuard(const CrashGuard&) = delete;
  CrashGuard& operator=(const CrashGuard&) = delete;
  ~CrashGuard();

 private:
  static constexpr std::array kSignals = {SIGSEGV, SIGBUS, SIGFPE};

  std::array<struct sigaction, kSignals.size()> previous_{};
};

}  // namespace dc::cli
