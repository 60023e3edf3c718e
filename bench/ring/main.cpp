#include "figures/program.hpp"
#include "rows.hpp"

int main(int argc, char** argv) {
  using namespace bench;
  const std::vector<Row> rows = {
      {"cpu_round_trip", [] { round_trip("cpu"); }},
      {"cpu_hop", [] { hops("cpu"); }},
      {"cpu_barrier", [] { barriers("cpu"); }},
      {"cpu_between", [] { between_kernels("cpu"); }},
      {"cpu_from_host", [] { from_host("cpu"); }},
      {"cpu_shutdown", [] { shutdown("cpu"); }},
      {"cpu_pagerank", [] { million_edges("cpu"); }},
      {"cuda_round_trip", [] { round_trip("cuda"); }},
      {"cuda_hop", [] { hops("cuda"); }},
      {"cuda_barrier", [] { barriers("cuda"); }},
      {"cuda_between", [] { between_kernels("cuda"); }},
      {"cuda_from_host", [] { from_host("cuda"); }},
      {"cuda_shutdown", [] { shutdown("cuda"); }},
      {"cuda_neighbours", [] { neighbours("cuda"); }},
      {"cuda_pagerank", [] { million_edges("cuda"); }},
      {"opencl_round_trip", [] { round_trip("opencl"); }},
      {"opencl_between", [] { between_kernels("opencl"); }},
      {"opencl_shutdown", [] { shutdown("opencl"); }},
      {"opencl_pagerank", [] { million_edges("opencl"); }},
  };
  return run_program(argc, argv, "Times ring kernels beside the bare floors.", rows, {"cpu", "cuda", "opencl"}, 90);
}
