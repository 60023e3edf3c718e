/// A whole program for process_test.cpp: `runtime_application DEVICE`. It prints a result and whether the CUDA plugin
/// is loaded, and leaves used objects and unfinished work in globals. A further word is `at_exit`, for all work to be
/// done then, or `twice`, for work of every kind both in `main` and at exit.
#include <dotcompute/dotcompute.hpp>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <optional>
#include <string>
#include <thread>

#include "kernels.dc.hpp"

namespace {

// Constructed before any driver starts, and so destroyed after it has shut down.
dc::Buffer<int> values;
dc::Event event;
std::optional<dc::Queue> queue;
std::optional<dc::Timestamp> timestamp;

struct WorkAtExit {
  ~WorkAtExit() {
    if (!graph) return;
    try {
      queue->launch(kernels::increase, dc::Grid{values.size()}, values, 3);
      queue->run_async(*graph).get();
      std::printf("%d\n", values.get(0));
    } catch (const std::exception& error) {
      std::puts(error.what());
    }
  }

  std::optional<dc::Graph> graph;
} at_exit;

void work_of_every_kind(const dc::Runtime& runtime) {
  dc::fill(*queue, values, 2);
  dc::Buffer<int> total = runtime.buffer<int>(1);
  dc::reduce(*queue, values, total);
  std::printf("sum %d", total.get(0));
  try {
    queue->launch(kernels::checked_store, dc::Grid{4}, values, 3).wait();
  } catch (const dc::KernelError& error) {
    std::printf(", trap at %d", static_cast<int>(error.item().x));
  }
  dc::Pipeline pipeline{runtime, {.device = "cpu"}};
  pipeline.add("stage", [&](dc::StageContext&) {
    try {
      pipeline.run();
    } catch (const dc::ArgumentError&) {
      std::puts(", stage");
    }
  });
  pipeline.run().check();
  dc::reduce(*queue, values, total);  // Left in flight.
}

struct WorkAgainAtExit {
  ~WorkAgainAtExit() {
    try {
      if (runtime) work_of_every_kind(*runtime);
    } catch (const std::exception& error) {
      std::puts(error.what());
    }
  }

  std::optional<dc::Runtime> runtime;
} again;

bool is_loaded(const std::string& file) {
  std::ifstream maps{"/proc/self/maps"};
  for (std::string line; std::getline(maps, line);) {
    if (line.ends_with(file)) return true;
  }
  return false;
}

}  // namespace

int main(int argc, char** argv) try {
  const dc::Runtime runtime;
  queue = runtime.device(argc > 1 ? argv[1] : "").queue();
  values = runtime.buffer<int>(1 << 20);
  if (argc > 2 && std::string{argv[2]} == "twice") {
    work_of_every_kind(again.runtime.emplace(runtime));
    return 0;
  }
  if (argc > 2) {
    at_exit.graph.emplace(queue->device()).launch(kernels::increase, dc::Grid{values.size()}, values, 4);
    return 0;
  }
  queue->launch(kernels::increase, dc::Grid{values.size()}, values, 7);
  std::printf("%d%s\n", values.get(0), is_loaded("dotcompute-cuda.so") ? " cuda" : "");
  for (int i = 0; i < 20; ++i) event = queue->launch(kernels::increase, dc::Grid{values.size()}, values, 1);
  timestamp = queue->timestamp();
  queue->device().queue().launch(kernels::increase, dc::Grid{values.size()}, runtime.buffer<int>(values.size()), 1);
  // No callback may start once statics are being destroyed, even those that were made last.
  static std::atomic<bool> is_gone = false;
  static const struct Late {
    ~Late() {
      is_gone = true;
      event.wait();
      std::this_thread::sleep_for(std::chrono::milliseconds{20});
    }
  } late;
  event.then([](const std::exception_ptr&) {
    if (is_gone) std::puts("a callback ran during exit");
  });
  return 0;
} catch (const std::exception& error) {
  std::printf("%s\n", error.what());
  return 1;
}
