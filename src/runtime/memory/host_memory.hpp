#pragma once

#include <dotcompute/error.hpp>

#include <cstddef>
#include <memory>
#include <string>

#include "runtime/memory/pool.hpp"

namespace dc::detail {

inline constexpr std::size_t kHostAlignment = 64;

struct FreeHostMemory {
  void operator()(std::byte* data) const;

  void* block = nullptr;         ///< What the data is a part of.
  std::size_t mapping_size = 0;  ///< Of a large block, whose pages come straight from the system and start as zeros.
};

using HostMemory = std::unique_ptr<std::byte, FreeHostMemory>;

/// Tells a full host from a full device, which moving buffers to the host would cure.
class HostFullError : public OutOfMemoryError {
 public:
  using OutOfMemoryError::OutOfMemoryError;
};

/// Aligned to `kHostAlignment`. Throws `HostFullError`, which names `owner`, as the others do.
HostMemory allocate_host_memory(std::size_t bytes, const std::string& owner);
/// Zeros, in whole pages of their own. `bytes` is rounded up.
HostMemory allocate_host_pages(std::size_t& bytes, const std::string& owner);

std::shared_ptr<MemoryPool> make_host_pool(const PoolOptions& options, const Log& log);
Block take_host_block(MemoryPool& pool, std::size_t bytes, const std::string& owner);
std::byte* host_address(const Block& block);
bool starts_as_zeros(const Block& block);

}  // namespace dc::detail
