#pragma once

#include <optional>
#include <string>

#include "contest.hpp"

namespace bench {

inline constexpr char kOpenMp[] = "OpenMP";
inline constexpr char kIspc[] = "ISPC";

/// Compiles the OpenMP loops with `compiler` for `-march=<architecture>`, and loads them. It has no barriers.
Contestant openmp_contestant(const std::string& compiler, const std::string& architecture);

/// For each kernel, the quickest of the ISPC targets that this CPU runs; only AVX2 ones for the architecture
/// "x86-64-v3". It has no barriers. Nothing if there is no such target, or the program was built without ISPC.
std::optional<Contestant> ispc_contestant(const std::string& architecture);

}  // namespace bench
