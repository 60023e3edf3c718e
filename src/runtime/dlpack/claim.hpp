#pragma once

#include <dotcompute/buffer.hpp>

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "runtime/dlpack/tensor.hpp"
#include "runtime/fork_guard.hpp"
#include "runtime/memory/range_set.hpp"

namespace dc::detail::dlpack {

/// An import's right to its bytes. Two buffers over the same memory would each keep their own copies on devices, and
/// write them back over each other. So a claim is refused where another holds, unless both only read, or the other
/// buffer has lent those bytes out in that very memory. This one then borrows them too.
class Claim {
 public:
  /// `region` is a new buffer of `bytes`. Waits for buffers over them that are being dropped. Throws `ArgumentError`.
  Claim(const Region& region, Place place, std::span<const std::byte> bytes, bool writes);
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim();

  /// Keeps what owns the memory, unless this borrows it from a claim that keeps an owner. So a chain of calls in place
  /// keeps only its first tensor, and not every link.
  void keep(std::shared_ptr<void> tensor);

 private:
  Claim(const Region& region, Place place, Range addresses, bool writes);

  bool overlaps_with(const Claim& other) const {
    return other.place_ == place_ && other.addresses_.overlaps(addresses_);
  }

  const std::weak_ptr<Storage> buffer_;
  const std::size_t offset_;  ///< Of the first address, in the buffer.
  const Place place_;
  const Range addresses_;
  const bool writes_;
  const ForkGuard fork_guard_;
  std::vector<std::weak_ptr<Storage>> lenders_;
  std::shared_ptr<void> tensor_;
};

}  // namespace dc::detail::dlpack
