#include "figures/program.hpp"
#include "kernels.dc.hpp"
#include "rows.hpp"

namespace bench {

dc::Queue queue_on(const dc::Runtime& runtime, const char* device) try {
  return runtime.device(device).queue();
} catch (const dc::DeviceNotFoundError&) {
  throw Absent{std::string{"there is no "} + device + " device"};
}

dc::Buffer<float> random_floats(const dc::Queue& queue, dc::Index count, unsigned seed) {
  auto values = queue.buffer<float>(count, dc::uninitialized);
  queue.launch(kernels::random_floats, dc::Grid{count}, values, seed).wait();
  return values;
}

}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  const std::vector<Row> rows = {{"cpu_algorithms", cpu_algorithms}, {"cpu_queries", cpu_queries},
                                 {"cpu_workloads", cpu_workloads},   {"cuda_algorithms", cuda_algorithms},
                                 {"cuda_libraries", cuda_libraries}, {"cuda_queries", cuda_queries},
                                 {"cuda_workloads", cuda_workloads}};
  return run_program(argc, argv, "Times algorithms and queries beside other libraries.", rows, {"cpu", "cuda"}, 300);
}
