#pragma once

#include <condition_variable>
#include <mutex>
#include <numeric>
#include <vector>

#include "kernels.dc.hpp"
#include "support/expectations.hpp"

namespace dc::test {

using ::testing::Not;
using ::testing::SizeIs;

/// `first`, `first + step`, and so on.
inline std::vector<int> ramp(int count, int first = 0, int step = 1) {
  std::vector<int> values(count);
  for (int i = 0; i < count; ++i) values[i] = first + i * step;
  return values;
}

inline std::vector<int> reversed(const std::vector<int>& values) { return {values.rbegin(), values.rend()}; }

/// The second run is the first to use a device's own graph, and the third the first to use that again.
inline constexpr int kRuns = 3;

/// Lets callers go on only once so many are there. The limit only turns a hang into a failure.
class Meeting {
 public:
  explicit Meeting(int count) : missing_(count) {}

  bool attend() {
    std::unique_lock lock{mutex_};
    --missing_;
    arrived_.notify_all();
    return arrived_.wait_for(lock, std::chrono::minutes{1}, [&] { return missing_ <= 0; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
  int missing_;
};

/// Finds how many threads have been in a place at once.
class Crowd {
 public:
  void visit() {
    change(1);
    std::this_thread::sleep_for(std::chrono::milliseconds{2});
    change(-1);
  }
  void change(int by) {
    const std::lock_guard lock{mutex_};
    most = std::max(most, present_ += by);
  }

  int most = 0;

 private:
  std::mutex mutex_;
  int present_ = 0;
};

class GraphTest : public DeviceTest {
 protected:
  Buffer<int> zeros(int count) { return runtime().buffer<int>(count); }
  Buffer<int> counting(int count, int first = 0) { return runtime().buffer(ramp(count, first)); }
};

/// For what no device changes.
class CpuTest : public ::testing::Test {
 protected:
  Runtime runtime{options_with([](Options& own) { own.device = "cpu"; })};
  Device cpu = runtime.device();
  Queue queue = cpu.queue();
};

}  // namespace dc::test
