/// How each value of a kernel differs between the lanes that compute it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "compiler/analysis/control_plan.hpp"
#include "compiler/ir/kernel_ir.hpp"

namespace dc::compiler {

/// Which work-items the lanes hold.
enum class LaneOrder : std::uint8_t {
  Grid,       ///< Neighbours along x, from a multiple of the width within the grid. Groups are ignored.
  Rows,       ///< Neighbours along x, from a multiple of the width within one group.
  WholeRows,  ///< The same, where the group's size along x is a multiple of the width.
  Linear,     ///< Consecutive local indices, from a multiple of the width.
};

struct LaneLayout {
  unsigned width;  ///< A power of two.
  LaneOrder order;
  bool own_stacks = false;  ///< Whether a stack object is a different one in each lane.
  unsigned axis = 0;        ///< Takes the place of x in `order`.
};

/// `i64 ()`: a work-item's position among the lanes.
inline constexpr llvm::StringLiteral kLane = "dc.vector_lane";

struct Shape {
  /// Lane `l` holds `base + l * stride`, wrapping around. 0 is the same value in all lanes. Nothing: anything.
  std::optional<std::int64_t> stride;
  /// The stride is a power of two, and the base a multiple of `stride * width`. The lanes then differ in one field of
  /// bits with no carry out of it, which keeps them evenly spaced through casts, shifts and masks.
  bool aligned = false;

  bool is_uniform() const { return stride == 0; }
  bool is_varying() const { return !stride; }
  bool operator==(const Shape&) const = default;
};

/// The stride of sums, differences, multiples, addresses and casts that keep low bits, given their operands' strides.
/// Nothing for any other instruction.
std::optional<std::int64_t> linear_stride(const llvm::Instruction& instruction,
                                          llvm::function_ref<std::optional<std::int64_t>(llvm::Value*)> stride_of);

/// Shapes decide which branches diverge, and divergence decides the shapes of phis, so both are found together.
class Shapes {
 public:
  /// Needs: what `ControlPlan` needs; with `LaneOrder::Grid` or `Rows`, no `kLocalIndex`.
  Shapes(llvm::Function& kernel, LaneLayout layout);

  Shape of(const llvm::Value* value) const;
  const ControlPlan& plan() const { return *plan_; }
  const llvm::LoopInfo& loops() const { return loops_; }

 private:
  Shape compute(const llvm::Instruction& instruction) const;
  Shape of_phi(const llvm::PHINode& phi) const;
  Shape of_call(const llvm::CallInst& call) const;
  bool compares_alike(const llvm::Instruction& instruction) const;
  Shape through_bits(const llvm::Instruction& instruction) const;

  LaneLayout layout_;
  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  std::unique_ptr<ControlPlan> plan_;
  llvm::DenseMap<const llvm::Value*, Shape> shapes_;
};

}  // namespace dc::compiler
