#pragma once

#include <cstddef>
#include <memory>
#include <string>

namespace dc::detail {

inline constexpr std::size_t kHostAlignment = 64;

struct FreeHostMemory {
  void operator()(std::byte* data) const;

  std::byte* mapping = nullptr;  ///< Of a large block, whose pages come straight from the system and start as zeros.
  std::size_t mapping_size = 0;
};

using HostMemory = std::unique_ptr<std::byte, FreeHostMemory>;

/// Aligned to `kHostAlignment`. Throws `OutOfMemoryError`, which names `owner`.
HostMemory allocate_host_memory(std::size_t bytes, const std::string& owner);

inline bool starts_as_zeros(const HostMemory& memory) { return memory.get_deleter().mapping != nullptr; }

}  // namespace dc::detail
