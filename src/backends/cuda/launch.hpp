#pragma once

#include <dotcompute/plugin_extensions.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "cuda/driver.hpp"

struct dc_kernel {
  dc::cuda::Function function = nullptr;
  /// Launch-sized shared memory: what the driver grants the function so far, and the most that it would.
  std::atomic<std::uint64_t> granted_shared_bytes = 0;
  std::uint64_t most_shared_bytes = 0;
  /// Only of another compiler's kernel.
  std::optional<std::vector<dc_foreign_parameter>> foreign;
};

namespace dc::cuda {

inline constexpr std::uint32_t kMostForeignParameters = 1024;

/// Enqueues a launch. One of our kernels takes a grid of any size, in as few pieces as the device's limits allow. The
/// context must be current.
void enqueue_launch(const std::array<std::int64_t, 3>& max_blocks, Stream stream, Address fault,
                    const dc_launch& launch);

/// Calls `take` with what each call of the driver for that launch would get. The parameters last only meanwhile.
void for_each_kernel_node(const std::array<std::int64_t, 3>& max_blocks, Address fault, const dc_launch& launch,
                          const std::function<void(const KernelNode&)>& take);

}  // namespace dc::cuda
