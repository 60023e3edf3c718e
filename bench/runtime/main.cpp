#include "figures/program.hpp"
#include "rows.hpp"

int main(int argc, char** argv) {
  using namespace bench;
  const std::vector<Row> rows = {{"cpu_start", cpu_start},
                                 {"cpu_launch", cpu_launch},
                                 {"cpu_allocations", cpu_allocations},
                                 {"cpu_queue", cpu_queue},
                                 {"cpu_wrap", cpu_wrap},
                                 {"cache_levels", cache_levels},
                                 {"cache_mixed", cache_mixed},
                                 {"cuda_launch", cuda_launch},
                                 {"cuda_pool", cuda_pool},
                                 {"cuda_transfer", cuda_transfer},
                                 {"cuda_overlap", cuda_overlap},
                                 {"metal_compile", metal_compile},
                                 {"metal_cpu", metal_cpu},
                                 {"metal_cuda", metal_cuda},
                                 {"graph_cpu_fusion", graph_cpu_fusion},
                                 {"graph_cuda_fusion", graph_cuda_fusion},
                                 {"graph_build", graph_build},
                                 {"graph_cuda_replay", graph_cuda_replay},
                                 {"graph_cuda_branches", graph_cuda_branches}};
  return run_program(argc, argv, "Times the runtime beside the raw calls.", rows,
                     {"cpu", "cache", "cuda", "metal", "graph"}, 30);
}
