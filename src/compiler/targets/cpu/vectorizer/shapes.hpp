/// How each value of a kernel differs between the lanes that compute it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "compiler/targets/cpu/cpu_passes.hpp"
#include "compiler/targets/cpu/vectorizer/control_plan.hpp"

namespace dc::compiler {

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

/// `void (i1)`: the full version gives up unless the condition holds in every lane.
inline constexpr llvm::StringLiteral kExpectAll = "dc.cpu.expect_all";

/// The stride of sums, differences, multiples, addresses and casts that keep low bits, given their operands' strides.
/// Nothing for any other instruction.
std::optional<std::int64_t> linear_stride(const llvm::Instruction& instruction,
                                          llvm::function_ref<std::optional<std::int64_t>(llvm::Value*)> stride_of);

/// Shapes decide which branches diverge, and divergence decides the shapes of phis, so both are found together.
class Shapes {
 public:
  Shapes(llvm::Function& kernel, const VectorTarget& target);

  Shape of(const llvm::Value* value) const;
  const ControlPlan& plan() const { return *plan_; }
  const llvm::LoopInfo& loops() const { return loops_; }

 private:
  Shape compute(const llvm::Instruction& instruction) const;
  Shape of_phi(const llvm::PHINode& phi) const;
  Shape of_call(const llvm::CallInst& call) const;
  Shape through_bits(const llvm::Instruction& instruction) const;

  const VectorTarget& target_;
  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  std::unique_ptr<ControlPlan> plan_;
  llvm::DenseMap<const llvm::Value*, Shape> shapes_;
};

}  // namespace dc::compiler
