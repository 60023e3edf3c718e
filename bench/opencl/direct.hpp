#pragma once

#include <optional>
#include <string>

#include "contest.hpp"

namespace bench {

inline constexpr char kPocl[] = "PoCL";

/// The kernels of kernels.cl on PoCL, which picks the groups of those without barriers. Nothing if it is not installed.
std::optional<Contestant> pocl_contestant();

/// The same on the OpenCL device of that name, timed as `Clock::Device` says, in groups of `Problem::gpu_group`.
/// If `is_exact`, division and square roots are correctly rounded, as ours are; OpenCL's default is less.
Contestant direct_opencl_contestant(const std::string& device_name, bool is_exact);

}  // namespace bench
