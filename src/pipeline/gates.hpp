/// Where runs that overlap wait for each other. A wait returns false if a stop is requested first.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <set>
#include <stop_token>
#include <vector>

namespace dc::detail {

/// Each lets runs through one at a time, in the order of their tickets. The earliest run never waits.
class Turnstiles {
 public:
  /// Only later tickets have to leave it.
  void add();

  /// It must `leave_all` in the end.
  std::uint64_t take_ticket();
  bool enter(std::size_t turnstile, std::uint64_t ticket, const std::stop_token& stop);
  /// A second call does nothing.
  void leave(std::size_t turnstile, std::uint64_t ticket);
  void leave_all(std::uint64_t ticket);

 private:
  struct Turnstile {
    void leave(std::uint64_t ticket);

    std::uint64_t next = 0;
    std::set<std::uint64_t> passed;  ///< Later tickets that have given up their turn.
  };

  std::mutex mutex_;
  std::condition_variable_any moved_;
  std::uint64_t tickets_ = 0;
  std::vector<Turnstile> all_;
};

/// Lets so many through at once, the earliest ticket first, so that a stream finishes inputs before it starts others.
class Places {
 public:
  explicit Places(std::uint32_t count) : free_(count) {}

  bool take(std::uint64_t ticket, const std::stop_token& stop);
  void give_back();

 private:
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::uint32_t free_;
  std::multiset<std::uint64_t> waiting_;
};

}  // namespace dc::detail
