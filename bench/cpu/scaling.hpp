/// How much quicker all cores are than one. Both DotCompute and OpenMP take their number of threads from the affinity
/// that the process starts with, so the times on one core come from child processes.
#pragma once

#include <string>
#include <vector>

#include "contest.hpp"

namespace bench {

/// Makes the program a child, which calls `serve_one_core` for the kernel that `--filter` names.
inline constexpr char kRoleOption[] = "--role";
inline constexpr char kOneCoreRole[] = "one-core";

/// Prints the table and the target, for the kernels of `all_cores` that OpenMP has run and that are not memory-bound.
/// `arguments` go to each child. Returns false if one of them failed.
bool print_scaling(const Results& all_cores, const std::vector<std::string>& arguments);

/// The child's part. It talks to the parent through its standard input.
void serve_one_core(const Contestant& tuned, const Contestant& openmp, const Problem& problem);

}  // namespace bench
