#include <dotcompute/kernel.hpp>

DC_KERNEL void identify(dc::Context, dc::Out<int> out) { out[0] = 2; }
