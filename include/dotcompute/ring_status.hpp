/// The options of ring kernels, and what they report.
#pragma once

#include <dotcompute/future.hpp>
#include <dotcompute/kernel/context.hpp>
#include <dotcompute/time.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace dc {

/// What becomes of a message for a queue that is full.
enum class Overflow : std::uint8_t {
  Block,       ///< Its sender waits.
  Reject,      ///< It is refused, and its sender is told.
  DropOldest,  ///< It pushes out the one that has waited longest.
  DropNewest,  ///< It is dropped.
};

struct RingKernelOptions {
  /// Each has its own state and its own queue, and handles one message at a time.
  Index lanes = 1;
  /// Messages in the queue of one lane. 0 gives 1,024, and down to 64 as the lanes get many.
  Index capacity = 0;
  Overflow overflow = Overflow::Block;
  /// Messages that one call of the handler may send.
  Index max_sends = 16;
  /// Lanes in a group of a GPU. 0 lets the runtime choose.
  Index group_size = 0;
};

struct ReceiverOptions {
  Index capacity = 4096;
  Overflow overflow = Overflow::Block;
};

/// Something that the watchdog has found.
struct RingReport {
  enum class Kind : std::uint8_t { Stall, Deadlock, Trap };

  Kind kind = Kind::Stall;
  std::string kernel;  ///< By its name in the system. For a deadlock, one of those in the cycle.
  std::string message;
};

struct RingSystemOptions {
  /// How long one call of a handler may take before it is reported, and before a call that needs it to end gives up.
  Duration stall_time = std::chrono::seconds{5};
  /// How long resident kernels poll without work before they leave the GPU.
  Duration park_after = std::chrono::milliseconds{10};
  /// Called in a thread of the library, or for the last reports by `terminate`; one at a time, and never after that.
  std::function<void(const RingReport&)> on_report{};
};

enum class RingState : std::uint8_t { Inactive, Active, Terminated };

/// The counters of the queues of a kernel, or of a receiver.
struct InboxStatus {
  std::uint64_t depth = 0;    ///< Messages that wait.
  std::uint64_t dropped = 0;  ///< By the overflow policy, or because the kernel was terminated.
  std::uint64_t rejected = 0;
};

/// From when a message leaves its sender until its handler is called, for a sample of the messages.
struct Latency {
  std::uint64_t samples = 0;
  Milliseconds mean{};
  Milliseconds max{};
};

struct RingStatus : InboxStatus {
  std::string name;
  RingState state = RingState::Inactive;
  std::uint64_t processed = 0;  ///< Messages whose handler has returned for the last time.
  std::uint64_t errors = 0;     ///< Messages whose handler trapped.
  std::uint64_t sent = 0;       ///< Messages that have left its outboxes, each counted once however many get it.
  std::uint64_t unsent = 0;     ///< Messages in its outboxes that wait for room.
  Latency latency;
  bool is_stalled = false;
};

struct RingSystemStatus {
  std::vector<RingStatus> kernels;  ///< In the order of their launches.
  bool is_parked = true;            ///< Nothing runs, and nothing will until the host acts.
  bool is_quiet = true;             ///< Parked, with every message handled. Receivers may still have some.
};

}  // namespace dc
