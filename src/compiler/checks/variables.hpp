#pragma once

#include <llvm/ADT/DenseMap.h>

#include <vector>

#include "bundle/bundle.hpp"
#include "compiler/ir/kernel_ir.hpp"

namespace dc::compiler {

/// All the memory that a kernel can point into.
struct Variables {
  enum class Space : std::uint8_t { Shared, Buffer, Private };  ///< Constants count as private.

  struct Variable {
    bundle::CheckedVariable described;
    Space space;
    llvm::Value* start;
    llvm::Value* bytes;  ///< An `i64`; negative if unknown.
  };

  std::vector<Variable> all;  ///< The shared ones first.
  std::uint32_t shared_count = 0;
  llvm::DenseMap<const llvm::Value*, std::uint32_t> by_start;
};

/// Needs: a journal. Computes with `builder`, which must stand before all but the kernel's stack objects.
Variables find_variables(llvm::Function& kernel, const Signature& signature, llvm::IRBuilderBase& builder);

/// The sizes of the arrays, built in or `std::array`, that `type` nests, outermost first. Leaves the elements' type.
std::vector<std::uint64_t> strip_dimensions(Type*& type);

}  // namespace dc::compiler
