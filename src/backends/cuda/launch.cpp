#include "cuda/launch.hpp"

#include <algorithm>
#include <limits>

namespace dc::cuda {

void allow_shared_memory(const dc_launch& launch, std::uint64_t max_shared_bytes) {
  if (launch.shared_bytes == 0) return;
  auto* function = reinterpret_cast<Function>(launch.kernel);
  const auto bytes = [&](int which) -> std::uint64_t {
    int value = 0;
    check(driver.cuFuncGetAttribute(&value, which, function), "cuFuncGetAttribute");
    return value;
  };
  if (launch.shared_bytes <= bytes(kFunctionMaxDynamicSharedSizeBytes)) return;
  // Always to the most, so that no thread can lower what another has just raised.
  const auto most = static_cast<int>(max_shared_bytes - bytes(kFunctionSharedSizeBytes));
  check(driver.cuFuncSetAttribute(function, kFunctionMaxDynamicSharedSizeBytes, most), "cuFuncSetAttribute");
}

void launch_in_pieces(const std::array<std::int64_t, 3>& max_blocks, Stream stream, Address fault,
                      const dc_launch& launch) {
  constexpr std::size_t kMostBindings = DC_MAX_ARGUMENT_BYTES / sizeof(Address);
  dc_ptx_launch piece{};
  Address addresses[kMostBindings];
  void* parameters[kMostBindings + 2];
  parameters[0] = &piece;
  for (std::uint32_t i = 0; i < launch.binding_count; ++i) {
    addresses[i] = address(launch.bindings[i]);
    parameters[1 + i] = &addresses[i];
  }
  // The driver reads as many parameters as the kernel has, so this one is ignored if the block is empty.
  parameters[1 + launch.binding_count] = const_cast<void*>(launch.scalars);
  piece.fault = fault;
  piece.tag = launch.tag;

  // In groups: where the launch starts, and the most that one piece takes.
  const std::int64_t* group = launch.group_size;
  std::int64_t start[3];
  std::int64_t step[3];
  std::int64_t blocks_left = std::numeric_limits<std::int32_t>::max() / (group[0] * group[1] * group[2]);
  for (int axis = 0; axis < 3; ++axis) {
    piece.grid_size[axis] = launch.grid_size[axis];
    piece.group_count[axis] = (launch.grid_size[axis] - 1) / group[axis] + 1;
    start[axis] = launch.grid_offset[axis] / group[axis];
    step[axis] = std::min({piece.group_count[axis] - start[axis], max_blocks[axis], blocks_left});
    blocks_left /= step[axis];
  }

  unsigned blocks[3];
  const auto along = [&](int axis, const auto& body) {
    for (std::int64_t first = start[axis]; first < piece.group_count[axis]; first += blocks[axis]) {
      blocks[axis] = static_cast<unsigned>(std::min(step[axis], piece.group_count[axis] - first));
      piece.first_group[axis] = first;
      piece.first_item[axis] = first * group[axis];
      piece.items[axis] = static_cast<std::uint32_t>(
          std::min(blocks[axis] * group[axis], launch.grid_size[axis] - piece.first_item[axis]));
      body();
    }
  };
  const auto enqueue = [&] {
    check(driver.cuLaunchKernel(reinterpret_cast<Function>(launch.kernel), blocks[0], blocks[1], blocks[2], group[0],
                                group[1], group[2], launch.shared_bytes, stream, parameters, nullptr),
          "cuLaunchKernel");
  };
  along(2, [&] { along(1, [&] { along(0, enqueue); }); });
}

}  // namespace dc::cuda
