#include "cuda/launch.hpp"

#include <algorithm>
#include <string>

#include "common/pieces.hpp"
#include "common/status.hpp"
#include "cuda/memory.hpp"

namespace dc::cuda {
namespace {

using backend::Failure;
using backend::groups_in;
using Blocks = backend::Sides;

constexpr std::size_t kMostBindings = DC_MAX_ARGUMENT_BYTES / sizeof(Address);

/// Always to the most, so that no thread can lower what another has just raised.
void grant_shared_memory(dc_kernel& kernel) {
  const auto most = static_cast<int>(kernel.most_shared_bytes);
  check(driver.cuFuncSetAttribute(kernel.function, kFunctionMaxDynamicSharedSizeBytes, most), "cuFuncSetAttribute");
  kernel.granted_shared_bytes = kernel.most_shared_bytes;
}

/// The next three call `take(blocks, threads, parameters)` for each call of the driver that a launch needs.
template <class Take>
void describe_foreign(const Blocks& max_blocks, const dc_launch& launch, Address* addresses, Take take) {
  Blocks blocks;
  for (int axis = 0; axis < 3; ++axis) {
    blocks[axis] = groups_in(launch.grid_size[axis], launch.group_size[axis]);
    if (blocks[axis] > max_blocks[axis]) {
      throw Failure{"the grid has " + std::to_string(blocks[axis]) + " groups along " + "xyz"[axis] +
                    ", but a kernel of another compiler can have " + std::to_string(max_blocks[axis])};
    }
  }
  auto* scalars = static_cast<std::byte*>(const_cast<void*>(launch.scalars));
  void* parameters[kMostForeignParameters];
  std::ranges::transform(*launch.kernel->foreign, parameters, [&](const dc_foreign_parameter& parameter) {
    return parameter.is_pointer != 0 ? static_cast<void*>(addresses + parameter.place) : scalars + parameter.place;
  });
  take(blocks, launch.group_size, parameters);
}

template <class Take>
void describe_pieces(const Blocks& max_blocks, Address fault, const dc_launch& launch, Address* addresses, Take take) {
  dc_piece piece;  // Set member by member: clearing it first is a good part of a launch's cost.
  piece.fault = fault;
  void* parameters[kMostBindings + 2];
  parameters[0] = &piece;
  for (std::uint32_t i = 0; i < launch.binding_count; ++i) parameters[1 + i] = &addresses[i];
  // The driver reads as many parameters as the kernel has, so this one is ignored if the block is empty.
  parameters[1 + launch.binding_count] = const_cast<void*>(launch.scalars);

  backend::for_each_piece(launch, max_blocks, piece, [&](const Blocks& blocks, const Blocks& threads) {
    take(blocks, threads.data(), parameters);
  });
}

template <class Take>
void describe_calls(const Blocks& max_blocks, Address fault, const dc_launch& launch, Take take) {
  dc_kernel& kernel = *launch.kernel;
  if (launch.shared_bytes > kernel.granted_shared_bytes) grant_shared_memory(kernel);
  Address addresses[kMostBindings];
  std::transform(launch.bindings, launch.bindings + launch.binding_count, addresses, address);
  if (kernel.foreign) {
    describe_foreign(max_blocks, launch, addresses, take);
  } else {
    describe_pieces(max_blocks, fault, launch, addresses, take);
  }
}

}  // namespace

void enqueue_launch(const Blocks& max_blocks, Stream stream, Address fault, const dc_launch& launch) {
  bool has_begun = false;
  describe_calls(max_blocks, fault, launch, [&](const Blocks& blocks, const std::int64_t* threads, void** parameters) {
    const Result result =
        driver.cuLaunchKernel(launch.kernel->function, blocks[0], blocks[1], blocks[2], threads[0], threads[1],
                              threads[2], launch.shared_bytes, stream, parameters, nullptr);
    if (result != kSuccess && has_begun && status_of(result) != DC_DEVICE_LOST) {
      throw Failure{failure_text(result, "cuLaunchKernel") + " after a part of the grid had started", DC_INTERRUPTED};
    }
    check(result, "cuLaunchKernel");
    has_begun = true;
  });
}

void for_each_kernel_node(const Blocks& max_blocks, Address fault, const dc_launch& launch,
                          const std::function<void(const KernelNode&)>& take) {
  describe_calls(max_blocks, fault, launch, [&](const Blocks& blocks, const std::int64_t* threads, void** parameters) {
    KernelNode node{launch.kernel->function, {}, {}, static_cast<unsigned>(launch.shared_bytes), parameters, nullptr};
    std::copy_n(blocks.begin(), 3, node.blocks);
    std::copy_n(threads, 3, node.threads);
    take(node);
  });
}

}  // namespace dc::cuda
