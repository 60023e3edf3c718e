/// The CPU target's passes, in the order in which cpu_target.cpp runs them.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <string>

#include "compiler/analysis/shapes.hpp"
#include "compiler/ir/group_ops.hpp"
#include "compiler/targets/cpu/isa.hpp"
#include "compiler/targets/cpu/notes.hpp"
#include "compiler/targets/lowering.hpp"

namespace dc::compiler {

struct VectorTarget {
  const Isa& isa;
  llvm::TargetMachine& machine;
  unsigned width;  ///< Work-items that run together. A power of two.
  LaneOrder order;
  Notes& notes;
  unsigned strip = 0;  ///< As in `bundle::Tuning`; a power of two.

  LaneLayout layout() const { return {width, order}; }
};

/// `ptr ()`: the `dc_cpu_launch`.
inline constexpr llvm::StringLiteral kLaunchRecord = "dc.cpu.launch";

/// Ensures: atomics that concern one group, whose items all run on one thread, have the scope "singlethread".
void confine_atomics(llvm::Function& kernel);
/// Ensures: those are plain loads and stores.
void lower_confined_atomics(llvm::Function& entry);

/// Needs: atomics confined. Ensures: integer updates whose time no item can tell have the scope "deferred".
void defer_atomics(llvm::Function& kernel);
/// Ensures: those are gathered, and applied before `entry` returns.
void lower_deferred_atomics(llvm::Function& entry);

/// Ensures: each stack object holds one copy for each lane, and each access goes to the copy of `kLane`. The copies
/// are interleaved where every access is known, so that equal indices in all lanes make one vector access.
void replicate_private_memory(llvm::Function& kernel, unsigned width);

/// Why `vectorize` cannot take this kernel; empty if it can.
std::string obstacle_to_vectorizing(llvm::Function& kernel, unsigned width);

/// Which vectors a version of a kernel can take. Position queries in it give the first lane's value.
enum class Version : std::uint8_t {
  /// `i1 (arguments)`: every lane is in the grid. Returns false, having done nothing, unless every lane also passes the
  /// bounds checks at the kernel's start.
  Hopeful,
  Full,    ///< `i1 (arguments)`: every lane is in the grid.
  Masked,  ///< `i1 (arguments, <width x i1> mask)`: at least one lane is.
};

/// Needs: the passes above. Leaves `kernel` the same but for the form of its loops.
llvm::Function* vectorize(llvm::Function& kernel, const VectorTarget& target, Version version);

/// A subgroup operation on vectors of `kSubgroupSize` lanes. Gives a scalar if all lanes get the same result. `source`
/// is a shuffle's. Without `isa`, uses no instruction set's own means.
llvm::Value* emit_subgroup_op(llvm::IRBuilderBase& builder, SubgroupOp operation, llvm::Value* mask, llvm::Value* value,
                              llvm::Value* source, const Isa* isa);
/// For vectors of any width.
llvm::Value* emit_reduction(llvm::IRBuilderBase& builder, Combine combine, llvm::Value* values);
llvm::Value* emit_prefix_sum(llvm::IRBuilderBase& builder, llvm::Value* values);

/// `void ()`: suspends the item until the other items of its subgroup have come here too.
inline constexpr llvm::StringLiteral kYield = "dc.cpu.yield";

/// For a kernel that runs one item at a time. Needs: traps lowered. Ensures: subgroup operations pass their values
/// through shared memory around a `kYield`.
void exchange_through_memory(llvm::Function& kernel);

/// `ptr ()`: the frame of the running item or vector, which starts with an `i32` state.
inline constexpr llvm::StringLiteral kFrame = "dc.cpu.frame";
/// Any other state is positive at a barrier, and negative at a `kYield`.
inline constexpr int kStateStart = 0;
inline constexpr int kStateDone = 1;
inline constexpr std::uint64_t kFrameAlignment = 64;

/// Marks a stack object that holds nothing from one instruction of the kernel to the next.
inline constexpr llvm::StringLiteral kScratchMetadata = "dc.scratch";

/// Ensures: `function` returns at each barrier and `kYield`, and the next call with the same `kFrame` goes on from
/// there. Returns the bytes of a frame; 0 if it never stops, and so has no state. With `keep_variables`, stack objects
/// stay where a debugger looks for them.
std::uint64_t split_at_barriers(llvm::Function& function, bool keep_variables);

/// These build a `dc_cpu_entry` that takes `kernel`'s name and place. The first is for items that never meet.
llvm::Function* build_entry_loop(const KernelFunction& kernel, const VectorTarget& target);
llvm::Function* build_group_loop(const KernelFunction& kernel, const VectorTarget& target, bool keep_variables);

/// Ensures: shared memory lies on the stack of `entry`.
void place_shared_memory(llvm::Function& entry);

/// Needs: masks in registers. Ensures: whether any or all lanes pass a comparison of their numbers is a scalar test.
void fold_mask_tests(llvm::Function& entry);

/// Ensures: vector integer divisions go through `double` where that is exact. Runs late, when unused ones are gone.
void lower_vector_divisions(llvm::Function& entry);

/// Needs: `Isa::has_estimates`. Ensures: reciprocals of whole registers of `float` leave the divider to square roots
/// and other divisions, and are still correctly rounded.
void refine_reciprocals(llvm::Function& entry);

/// Ensures: the commonest `dc.math` calls are plain arithmetic, which needs no registers to be saved. Needs: FMA.
void expand_math(llvm::Function& entry);
/// For `bundle::Image::maths`. It changes with any result of that pass, or the choice of SLEEF's functions.
inline constexpr llvm::StringLiteral kCpuMaths = "cpu 1";

/// Ensures: `dc.math` calls go to SLEEF, and give the same bits for every width.
void lower_math(llvm::Function& entry, const Isa& isa, bool fast_math);

/// Ensures: masks cross blocks as 32-bit lanes. Without mask registers LLVM would pack them into bytes and back.
void widen_masks(llvm::Function& entry);

/// Ensures: the module has the routines that LLVM calls to round to `bfloat`, which older systems lack.
void define_bfloat_rounding(llvm::Module& module);

}  // namespace dc::compiler
