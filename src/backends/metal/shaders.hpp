/// Matrix products by Metal Performance Shaders, which is opened at the first one.
#pragma once

#include <dotcompute/plugin_extensions.h>

#include "metal/batch.hpp"

namespace dc::metal {

bool shaders_support(const Device& device, const dc_gemm& gemm);
void encode_product(const Device& device, Batch& batch, const dc_gemm& gemm);

}  // namespace dc::metal
