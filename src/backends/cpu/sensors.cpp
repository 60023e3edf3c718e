#include "cpu/sensors.hpp"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <ctime>

#include "cpu/threads.hpp"
#include "system/machine.hpp"

namespace dc::cpu {
namespace {

struct Start {
  pid_t process = getpid();
  std::chrono::steady_clock::time_point time = std::chrono::steady_clock::now();
  std::clock_t used = std::clock();
};

/// Never freed, since it may be read while the process exits. The child of a fork makes its own.
std::atomic<const Start*> sensors_start = nullptr;

}  // namespace

void start_sensors() {
  const Start* known = sensors_start.load();
  if (known != nullptr && known->process == getpid()) return;
  const auto* made = new Start;
  if (!sensors_start.compare_exchange_strong(known, made)) delete made;
}

void read_sensors(dc_sensors& sensors) {
  sensors.celsius = system::processor_celsius().value_or(sensors.celsius);
  const Start& since = *sensors_start.load();
  sensors.watched_seconds = std::chrono::duration<double>{std::chrono::steady_clock::now() - since.time}.count();
  sensors.busy_seconds = static_cast<double>(std::clock() - since.used) / CLOCKS_PER_SEC / thread_count();
}

}  // namespace dc::cpu
