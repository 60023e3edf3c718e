#pragma once

#include <memory>
#include <stop_token>

#include "runtime/cache/products.hpp"
#include "runtime/tiers/variant.hpp"

namespace dc::detail {

class DeviceCode;
struct LoadedKernel;

/// A kernel on a device.
struct KernelPlace {
  KernelSource kernel;
  DeviceState& device;
  DeviceCode& code;
  const LoadedKernel& generic;
};

/// Asks the compiler for candidates, and loads those that the device takes. The result is settled if there is nothing
/// to choose, or the cache knows the winner. Throws `CompilationError` if there is no compiler, and `CancelledError`.
std::unique_ptr<Variant> build_variant(const KernelPlace& place, const bundle::Assumptions& assumptions, double items,
                                       const std::stop_token& stop);

}  // namespace dc::detail
