/// The passes that make a variant, in the order in which `specialize` runs them.
#pragma once

#include <optional>

#include "compiler/variants/variants.hpp"

namespace dc::compiler {

/// The loads of whole numbers from the scalar block, each with its offset.
llvm::SmallVector<std::pair<llvm::LoadInst*, std::uint64_t>> scalar_loads(llvm::Function& kernel);

/// Ensures: scalars, sizes and the bindings' attributes say what is assumed, and positions have their ranges.
void assume(const KernelFunction& kernel, const bundle::Assumptions& assumptions);
/// Ensures: global and local ids are known to lie below these. 0 is no limit.
void bound_ids(llvm::Function& kernel, const std::array<std::uint64_t, 3>& grid,
               const std::array<std::uint64_t, 3>& group);

/// Optimises without copying code along branches; for `Machine::Source`, without operations of a new kind.
void tidy_variant(llvm::Function& kernel, Machine machine);

/// Ensures: a loop whose count follows from the ranges of its bounds has that as a constant, and no innermost loop is
/// left that would take at most `budget` instructions when unrolled. Tidies the kernel.
void unroll_short_loops(llvm::Function& kernel, unsigned budget, Machine machine);
/// From this `Tuning::unroll` on, loops count as short up to four times the usual size.
inline constexpr unsigned kGenerousUnroll = 16;
/// Ensures: innermost loops of one block do `count` iterations at a time.
void unroll_long_loops(llvm::Function& kernel, unsigned count);

/// Ensures: no comparison, limit or remainder is left that the ranges of its operands decide. Returns whether there was
/// one. LLVM's pass for this would also narrow arithmetic to 16 bits, and hide what addresses have in common.
bool fold_by_ranges(llvm::Function& kernel);

/// The above but for `unroll_long_loops`. Leaves a kernel with subgroup operations as it is after `assume`.
void prepare_variant(const KernelFunction& kernel, const bundle::Variant& variant, Machine machine);

/// Whether the assumptions would make a constant of a shift by too much, a conversion out of range or the like. The
/// generic code gets some number from the hardware there, where LLVM would delete all that depends on it.
bool folds_an_overflow(const KernelFunction& kernel, const bundle::Assumptions& assumptions);

/// Whether it can tell how its items are grouped.
bool sees_groups(llvm::Function& kernel);
/// Whether no item could wait for another, other than at a barrier.
bool can_coarsen(llvm::Function& kernel);
/// Whether nothing but its own stores changes a binding that it writes, and it never reads one.
bool is_write_only(const llvm::Argument& binding);
/// Whether it is such a binding, and too large for a CPU's caches.
bool can_stream(const KernelFunction& kernel, const Parameter& parameter, const bundle::Assumptions& assumptions);

/// Needs: `can_coarsen`. Ensures: a thread does the work of `tuning.items`, with code of its own near the edges.
void coarsen(const KernelFunction& kernel, const bundle::Variant& variant);

/// `void (i1)`, at the start of a kernel: its code is right only if this is true.
inline constexpr llvm::StringLiteral kInterior = "dc.interior";
void emit_interior(llvm::IRBuilderBase& builder, llvm::Value* truth);

/// Ensures: if at least `fewest` comparisons, limits and remainders have one outcome for all items but those near the
/// edges of a grid of these `sides`, they have that, and `kInterior` calls say where it is right. A side of 0 is
/// unknown.
void fold_margins(llvm::Function& kernel, const std::array<std::uint64_t, 3>& sides, std::size_t fewest);

/// Ensures: the branches that test an item's place along one of `axes` against a boundary go the way that they go in
/// the middle of the grid, and `kInterior` calls say where that is right. `centre` has 0 where it is not known.
void expect_interior(llvm::Function& kernel, const std::array<bool, 3>& axes,
                     const std::array<std::uint64_t, 3>& centre);

/// Neighbouring items along one axis.
struct Neighbours {
  unsigned axis;
  unsigned count;
  bool is_aligned = true;  ///< Whether the first one's global id is a multiple of `count`.
};

/// Ensures: the kernel does the work of the neighbours, of whom its ids are the first's. What they have in common is
/// done once, and their other instructions alternate; where their paths part, each takes its own in turn.
/// Throws `CompileError` if that is around a barrier.
void jam(llvm::Function& kernel, Neighbours neighbours);
/// The part of the kernel's work that `jam` would leave to each in turn, or nothing if it would fail.
std::optional<double> divergent_part(llvm::Function& kernel, Neighbours neighbours);

/// Ensures: within a block, an address that lies a constant distance from an earlier one is computed from it, and each
/// access has the alignment that can be shown. LLVM can then share loads, and join neighbouring accesses. If `widens`,
/// an index that cannot wrap is computed in 64 bits, which spares the vectoriser its checks.
void relate_accesses(const KernelFunction& kernel, const bundle::Assumptions& assumptions, bool widens);

}  // namespace dc::compiler
