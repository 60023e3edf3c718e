/// From a `Scalar` that is known only at run time to its C++ type.
#pragma once

#include <dotcompute/kernel/narrow_float.hpp>
#include <dotcompute/signature.hpp>

#include <cstdint>
#include <stdexcept>

namespace dc::bundle {

/// Calls `visitor` with a zero of that type, which must not be `None`.
template <class Visitor>
auto visit_scalar(Scalar scalar, const Visitor& visitor) {
  switch (scalar) {
    case Scalar::Bool: return visitor(bool{});
    case Scalar::Int8: return visitor(std::int8_t{});
    case Scalar::Int16: return visitor(std::int16_t{});
    case Scalar::Int32: return visitor(std::int32_t{});
    case Scalar::Int64: return visitor(std::int64_t{});
    case Scalar::UInt8: return visitor(std::uint8_t{});
    case Scalar::UInt16: return visitor(std::uint16_t{});
    case Scalar::UInt32: return visitor(std::uint32_t{});
    case Scalar::UInt64: return visitor(std::uint64_t{});
    case Scalar::Float16: return visitor(half{});
    case Scalar::BFloat16: return visitor(bfloat16{});
    case Scalar::Float32: return visitor(float{});
    case Scalar::Float64: return visitor(double{});
    default: throw std::logic_error{"a struct is not a scalar"};
  }
}

}  // namespace dc::bundle
