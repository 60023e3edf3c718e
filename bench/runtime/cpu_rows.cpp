#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <system_error>

#include "addition.hpp"
#include "allocations.hpp"
#include "figures/figure.hpp"
#include "pocl.hpp"
#include "rows.hpp"

namespace bench {
namespace {

constexpr int kTinyItems = 64;

/// From before a program is started until it has written "44".
double seconds_to_output(std::vector<std::string> words) {
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw std::system_error{errno, std::generic_category(), "pipe"};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);

  pid_t child = 0;
  char output[16] = {};
  bool has_output = false;
  const double seconds = seconds_each(1, [&] {
    if (posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environ) != 0) child = 0;
    close(ends[1]);
    has_output = read(ends[0], output, sizeof output - 1) > 0;
  });
  if (child != 0) waitpid(child, nullptr, 0);
  close(ends[0]);
  posix_spawn_file_actions_destroy(&actions);
  require(has_output && std::string_view{output} == "44\n", words[0]);
  return seconds;
}

}  // namespace

void cpu_start() {
  const std::string program = std::filesystem::read_symlink("/proc/self/exe").replace_filename("bench_first_result");
  const auto ours = [&] { return seconds_to_output({program}); };
  const auto echo = [&] { return seconds_to_output({"/bin/echo", "44"}); };
  const std::vector<double> times = medians(21, {ours, echo});
  print({"CPU: process start to first result", kMilliseconds, {Target::Under, 8}, times[0], times[1], "/bin/echo"});
}

void cpu_launch() {
  const Vectors vectors{kTinyItems};
  Pocl pocl;
  pocl.build(0);
  pocl.bind(vectors.a, vectors.b);
  Addition addition{dc::Runtime{}.device("cpu"), vectors};

  const auto ours = [&] { return seconds_each(500, [&] { addition.launch().wait(); }); };
  const auto peer = [&] { return seconds_each(500, [&] { pocl.launch_and_wait(); }); };
  const std::vector<double> times = medians(15, {ours, peer});
  require(addition.sum.to_vector() == vectors.sum, "our launch");
  require(pocl.sum() == vectors.sum, "PoCL's launch");
  print({"CPU: launch 64 items and wait", kMicroseconds, {Target::TimesFaster, 10}, times[0], times[1], "PoCL"});
}

void cpu_allocations() {
  const Vectors vectors{kTinyItems};
  Addition addition{dc::Runtime{}.device("cpu"), vectors};
  const double ours = allocations_each(10'000, [&] { addition.launch().wait(); });
  require(addition.sum.to_vector() == vectors.sum, "our launch");
  Figure figure{"CPU: heap allocations in a launch and wait", kCount, {Target::AtMost, 0}, ours, {}, "PoCL"};
  try {
    Pocl pocl;
    pocl.build(0);
    pocl.bind(vectors.a, vectors.b);
    figure.peer = allocations_each(200, [&] { pocl.launch_and_wait(); });
  } catch (const Absent&) {
    figure.peer.reset();  // The target does not depend on it.
  }
  print(figure);
}

void cpu_queue() {
  const dc::Device device = dc::Runtime{}.device("cpu");
  dc::Options unpooled;
  unpooled.pooled_queues = 0;
  const dc::Device other = dc::Runtime{unpooled}.device("cpu");
  const auto ours = [&] { return seconds_each(1000, [&] { device.queue(); }); };
  const auto peer = [&] { return seconds_each(1000, [&] { other.queue(); }); };
  const std::vector<double> times = medians(15, {ours, peer});
  print({"CPU: take and drop a queue", kMicroseconds, {Target::Under, 1}, times[0], times[1], "ours without the pool"});
  print({"CPU: queues reused", kPercent, {}, device.queue_statistics().reuse_rate()});
}

void cpu_wrap() {
  const Vectors vectors{1 << 23};
  const std::size_t bytes = vectors.sum.size() * sizeof(float);
  const dc::Runtime runtime;
  // Copying gets its buffers for nothing, and wrapping makes new ones each time.
  Addition copies{runtime.device("cpu"), vectors};
  std::vector<float> sum(vectors.sum.size());
  const auto checked = [&](const char* name, auto work) {
    return [&, name, work] {
      std::ranges::fill(sum, 0);
      const double seconds = seconds_each(1, work);
      require(sum == vectors.sum, name);
      return seconds;
    };
  };
  const auto wrapped = checked("wrapping", [&] {
    auto out = runtime.wrap(sum);
    copies.queue.launch(kernels::add, dc::Grid{sum.size()}, runtime.wrap(vectors.a), runtime.wrap(vectors.b), out)
        .wait();
  });
  const auto by_memcpy = checked("memcpy", [&] {
    std::memcpy(copies.a.write().data(), vectors.a.data(), bytes);
    std::memcpy(copies.b.write().data(), vectors.b.data(), bytes);
    copies.launch();
    std::memcpy(sum.data(), copies.sum.read().data(), bytes);
  });
  const auto by_transfers = checked("upload and download", [&] {
    dc::upload(copies.queue, vectors.a, copies.a);
    dc::upload(copies.queue, vectors.b, copies.b);
    copies.launch();
    dc::download(copies.queue, copies.sum, sum).wait();
  });
  const std::vector<double> times = medians(9, {wrapped, by_memcpy, by_transfers});
  const char* name = "CPU: add 2^23 floats in wrapped arrays";
  print({name, kMilliseconds, {Target::TimesFaster, 2}, times[0], times[1], "memcpy in and out"});
  print({name, kMilliseconds, {Target::TimesFaster, 2}, times[0], times[2], "upload and download, all cores"});
}

}  // namespace bench
