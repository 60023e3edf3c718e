#pragma once

#include <dotcompute/options.hpp>

#include "runtime/log.hpp"

namespace dc::detail {

class KernelCache {
 public:
  KernelCache(const Options& /*options*/, const Log& /*log*/) {}
};

}  // namespace dc::detail
