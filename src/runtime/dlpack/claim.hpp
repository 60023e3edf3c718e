/// Two buffers over the same memory would each keep their own copies on devices, and write them back over each other.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "runtime/dlpack/tensor.hpp"

namespace dc::detail {
class Storage;
}

namespace dc::detail::dlpack {

/// For an import. For as long as the result lives, this throws `ArgumentError` for any of those bytes unless both only
/// read.
std::shared_ptr<const void> claim(const Storage& buffer, Place place, std::span<const std::byte> bytes, bool writes);

/// For an export that may be written, during which a buffer trusts no copy of those bytes and writes none back. For as
/// long as the result lives, its claim to them does not hold.
std::shared_ptr<const void> waive(const Storage& buffer, Place place, std::span<const std::byte> bytes);

}  // namespace dc::detail::dlpack
