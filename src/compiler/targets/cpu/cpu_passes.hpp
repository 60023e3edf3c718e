/// The CPU target's passes, in the order in which cpu_target.cpp runs them.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <string>

#include "compiler/ir/kernel_ir.hpp"
#include "compiler/targets/cpu/isa.hpp"

namespace llvm {
class TargetMachine;
}  // namespace llvm

namespace dc::compiler {

struct VectorTarget {
  const Isa& isa;
  llvm::TargetMachine& machine;
  unsigned width;  ///< Work-items that run together, along x. A power of two.
  /// Whether the kernel reads its place in its group. A vector then starts at a multiple of `width` within one group;
  /// otherwise groups are ignored and it starts at a multiple of `width` within the grid.
  bool follows_groups;
};

/// Ensures: `memcpy`, `memmove` and `memset` have become loads and stores.
void expand_memory_intrinsics(llvm::Function& kernel);

/// Ensures: short vectors, which the host's calling convention leaves behind, are taken apart where possible.
void scalarize_vectors(llvm::Function& kernel);

/// `ptr ()`: the `dc_cpu_launch`.
inline constexpr llvm::StringLiteral kLaunchRecord = "dc.cpu.launch";

/// `i64 ()`: a work-item's position in its vector.
inline constexpr llvm::StringLiteral kLane = "dc.cpu.lane";

/// Ensures: each stack object holds one copy for each lane, and each access goes to the copy of `kLane`. The copies
/// are interleaved where every access is known, so that equal indices in all lanes make one vector access.
void replicate_private_memory(llvm::Function& kernel, unsigned width);

/// Why `vectorize` cannot take this kernel; empty if it can.
std::string obstacle_to_vectorizing(llvm::Function& kernel, unsigned width);

/// Position queries in these give the first lane's value.
struct VectorKernels {
  /// `i1 (arguments)`, for a vector with every lane in the grid. Returns false, having done nothing, unless every lane
  /// also passes the bounds checks at the kernel's start.
  llvm::Function* full;
  /// `i1 (arguments, <width x i1> mask)`, for any vector with at least one lane.
  llvm::Function* masked;
};

/// Needs: the passes above. Leaves `kernel` the same but for the form of its loops.
VectorKernels vectorize(llvm::Function& kernel, const VectorTarget& target);

/// Builds a `dc_cpu_entry` that takes `kernel`'s name and place. Runs `kernel` itself if `vectors` is null.
llvm::Function* build_entry_loop(llvm::Function& kernel, const VectorKernels* vectors, const VectorTarget& target);

/// Ensures: vector integer divisions go through `double` where that is exact. Runs late, when unused ones are gone.
void lower_vector_divisions(llvm::Function& entry);

/// Ensures: `dc.math` calls go to SLEEF, and give the same bits for every width.
void lower_math(llvm::Function& entry, const Isa& isa, bool fast_math);

/// Ensures: masks cross blocks as 32-bit lanes. Without mask registers LLVM would pack them into bytes and back.
void widen_masks(llvm::Function& entry);

/// Ensures: the module has the routines that LLVM calls to round to `bfloat`, which older systems lack.
void define_bfloat_rounding(llvm::Module& module);

/// Links one object file into a shared object that needs the named libraries.
std::string link_shared_object(const std::string& object, const Isa& isa, llvm::ArrayRef<llvm::StringRef> libraries);

}  // namespace dc::compiler
