/// Types that both the tests and their kernels use.
#pragma once

#include <dotcompute/kernel/narrow_float.hpp>

namespace types {

struct EndsInTwoBytes {
  int number;
  float ratio;
  signed char first;
  unsigned char second;
};

struct alignas(16) Aligned {
  short small;
  double large;
};

struct Rgb {
  unsigned char red;
  unsigned char green;
  unsigned char blue;

  bool operator==(const Rgb&) const = default;
};

/// Has padding after its first byte.
struct Sample {
  signed char kind;
  dc::half history[3];
  long count;
};

enum class Sign : short { Minus = -1, Plus = 1 };

}  // namespace types
