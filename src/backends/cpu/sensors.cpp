#include "cpu/sensors.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <ctime>
#include <mutex>
#include <optional>

#include "cpu/threads.hpp"
#include "system/machine.hpp"

namespace dc::cpu {
namespace {

/// Some systems count a process's time in ticks of this length.
constexpr std::chrono::milliseconds kShortestReading{10};

struct Usage {
  std::mutex mutex;
  pid_t process = getpid();
  std::chrono::steady_clock::time_point read_at = std::chrono::steady_clock::now();
  std::clock_t used = std::clock();
  std::optional<double> utilization;
};

/// Never freed, since it may be read while the process exits. The child of a fork starts its own.
std::atomic<Usage*> usage = nullptr;

}  // namespace

void start_sensors() {
  Usage* known = usage.load();
  if (known != nullptr && known->process == getpid()) return;
  auto* made = new Usage;
  if (!usage.compare_exchange_strong(known, made)) delete made;
}

void read_sensors(dc_sensors& sensors) {
  sensors.celsius = system::processor_celsius().value_or(sensors.celsius);
  Usage& last = *usage.load();
  const std::lock_guard lock{last.mutex};
  const auto now = std::chrono::steady_clock::now();
  if (const std::chrono::duration<double> passed = now - last.read_at; passed >= kShortestReading) {
    const std::clock_t used = std::clock();
    const double seconds = static_cast<double>(used - last.used) / CLOCKS_PER_SEC;
    last.utilization = std::clamp(seconds / passed.count() / thread_count(), 0.0, 1.0);
    last.read_at = now;
    last.used = used;
  }
  sensors.utilization = last.utilization.value_or(sensors.utilization);
}

}  // namespace dc::cpu
