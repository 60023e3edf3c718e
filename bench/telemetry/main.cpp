#include "figures/program.hpp"
#include "rows.hpp"

int main(int argc, char** argv) {
  using namespace bench;
  const std::vector<Row> rows = {
      {"cpu_off", cost_when_off},
      {"cpu_cost", [] { cost_of_instruments("cpu"); }},
      {"cpu_threads", cost_in_threads},
      {"cpu_memory", [] { memory_growth("cpu"); }},
      {"cuda_cost", [] { cost_of_instruments("cuda"); }},
      {"cuda_agreement", agreement_with_events},
      {"cuda_memory", [] { memory_growth("cuda"); }},
  };
  return run_program(argc, argv, "Measures what instruments cost, and checks their times.", rows, {"cpu", "cuda"}, 300);
}
