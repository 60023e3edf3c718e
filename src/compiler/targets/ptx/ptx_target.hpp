#pragma once

#include "compiler/targets/lowering.hpp"

namespace dc::compiler {

/// The driver compiles PTX for whatever later GPU it finds, so one old target serves them all.
inline constexpr llvm::StringLiteral kDefaultPtxTarget = "sm_70";

std::vector<std::string> ptx_targets();

/// An image of `DC_FORMAT_PTX`.
bundle::Image lower_to_ptx(Lowering& lowering);

}  // namespace dc::compiler
