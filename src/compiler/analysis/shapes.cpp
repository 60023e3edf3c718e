#include "compiler/analysis/shapes.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/Module.h>

#include "compiler/ir/group_ops.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

using Stride = std::optional<std::int64_t>;

constexpr Shape kUniform{0, false};
constexpr Shape kVarying{};

/// 0 for a type whose values cannot be evenly spaced.
unsigned address_bits(const Type* type) {
  if (type->isPointerTy()) return 64;
  return type->isIntegerTy() && type->getIntegerBitWidth() <= 64 ? type->getIntegerBitWidth() : 0;
}

Shape meet(Shape a, Shape b) { return a.stride == b.stride ? Shape{a.stride, a.aligned && b.aligned} : kVarying; }

Stride address_stride(const GetElementPtrInst& address, function_ref<Stride(Value*)> stride_of) {
  const Stride base = stride_of(address.getOperand(0));
  if (!base) return std::nullopt;
  auto total = static_cast<std::uint64_t>(*base);
  for (auto index = gep_type_begin(address); index != gep_type_end(address); ++index) {
    const Stride stride = stride_of(index.getOperand());
    if (stride == 0) continue;
    if (!stride || !index.getOperand()->getType()->isIntegerTy(64)) return std::nullopt;
    total += static_cast<std::uint64_t>(*stride) * index.getSequentialElementStride(address.getDataLayout());
  }
  return static_cast<std::int64_t>(total);
}

}  // namespace

Stride linear_stride(const Instruction& instruction, function_ref<Stride(Value*)> stride_of) {
  const unsigned bits = address_bits(instruction.getType());
  if (bits < 8 || instruction.getNumOperands() == 0) return std::nullopt;
  const auto wrapped = [&](std::uint64_t stride) -> Stride { return SignExtend64(stride, bits); };
  const auto combine = [&](auto operation) -> Stride {
    const Stride a = stride_of(instruction.getOperand(0));
    const Stride b = a ? stride_of(instruction.getOperand(1)) : std::nullopt;
    return b ? wrapped(operation(static_cast<std::uint64_t>(*a), static_cast<std::uint64_t>(*b))) : std::nullopt;
  };
  const auto scaled = [&](std::uint64_t factor) {
    const Stride stride = stride_of(instruction.getOperand(0));
    return stride ? wrapped(static_cast<std::uint64_t>(*stride) * factor) : std::nullopt;
  };
  const auto* constant = isa<BinaryOperator>(instruction) ? dyn_cast<ConstantInt>(instruction.getOperand(1)) : nullptr;

  switch (instruction.getOpcode()) {
    case Instruction::Or:
      return cast<PossiblyDisjointInst>(instruction).isDisjoint() ? combine(std::plus{}) : std::nullopt;
    case Instruction::Add: return combine(std::plus{});
    case Instruction::Sub: return combine(std::minus{});
    case Instruction::Xor:
      return constant != nullptr && constant->isMinusOne() ? scaled(~std::uint64_t{0}) : std::nullopt;
    case Instruction::Mul: return constant != nullptr ? scaled(constant->getZExtValue()) : std::nullopt;
    case Instruction::Shl:
      if (constant == nullptr || constant->uge(bits)) return std::nullopt;
      return scaled(std::uint64_t{1} << constant->getZExtValue());
    case Instruction::IntToPtr: return instruction.getOperand(0)->getType()->isIntegerTy(64) ? scaled(1) : std::nullopt;
    case Instruction::Trunc:
    case Instruction::PtrToInt:
    case Instruction::Freeze: return scaled(1);
    case Instruction::GetElementPtr: return address_stride(cast<GetElementPtrInst>(instruction), stride_of);
    default: return std::nullopt;
  }
}

Shapes::Shapes(Function& kernel, LaneLayout layout) : layout_(layout), dominators_(kernel), loops_(dominators_) {
  // Starts from "everything is uniform" and only ever moves towards "varying", so it ends.
  const ReversePostOrderTraversal<Function*> order{&kernel};
  for (bool changed = true; changed;) {
    changed = false;
    plan_ = std::make_unique<ControlPlan>(
        kernel, dominators_, loops_, [&](const BranchInst& branch) { return !of(branch.getCondition()).is_uniform(); });
    for (const BasicBlock* block : order) {
      for (const Instruction& instruction : *block) {
        const Shape shape = compute(instruction);
        const auto [known, is_new] = shapes_.try_emplace(&instruction, shape);
        const Shape merged = meet(known->second, shape);
        changed = changed || is_new || merged != known->second;
        known->second = merged;
      }
    }
  }
}

Shape Shapes::of(const Value* value) const {
  const auto found = shapes_.find(value);
  return found != shapes_.end() ? found->second : kUniform;
}

Shape Shapes::compute(const Instruction& instruction) const {
  if (const auto* phi = dyn_cast<PHINode>(&instruction)) return of_phi(*phi);
  if (const auto* call = dyn_cast<CallInst>(&instruction)) return of_call(*call);
  if (isa<AllocaInst>(instruction) && layout_.own_stacks) return kVarying;
  // Each lane performs these for itself, whatever the operands.
  if (instruction.isAtomic() || instruction.isVolatile()) return kVarying;
  if (all_of(instruction.operands(), [&](const Use& use) { return of(use).is_uniform(); })) return kUniform;
  if (compares_alike(instruction)) return kUniform;
  if (const auto* select = dyn_cast<SelectInst>(&instruction)) {
    return of(select->getCondition()).is_uniform() ? meet(of(select->getTrueValue()), of(select->getFalseValue()))
                                                   : kVarying;
  }
  if (const Shape shape = through_bits(instruction); !shape.is_varying()) return shape;
  return {linear_stride(instruction, [&](Value* operand) { return of(operand).stride; }), false};
}

Shape Shapes::of_phi(const PHINode& phi) const {
  if (plan_->merges_lanes(phi.getParent())) return kVarying;
  std::optional<Shape> shape;
  for (const Value* incoming : phi.incoming_values()) {
    // What comes around a back edge has no shape the first time.
    if (isa<Instruction>(incoming) && !shapes_.contains(incoming)) continue;
    shape = shape ? meet(*shape, of(incoming)) : of(incoming);
  }
  return shape.value_or(kUniform);
}

Shape Shapes::of_call(const CallInst& call) const {
  const StringRef name = callee_name(&call);
  if (is_contained({kLane, kLocalIndex, kSubgroupLane}, name)) return {1, true};
  if (name == kOpaque) return of(call.getArgOperand(0));
  if (name == kBarrier || name == kConverge) return kUniform;
  if (const std::optional<SubgroupOp> operation = as_subgroup_op(&call)) {
    return operation->is_uniform() && layout_.width <= kSubgroupSize ? kUniform : kVarying;
  }
  if (const std::optional<PositionQuery> query = as_position(&call); query && query->position <= Position::LocalId) {
    if (layout_.order == LaneOrder::Linear) return kVarying;
    if (query->axis == layout_.axis)
      return {1, query->position == Position::LocalId || layout_.order != LaneOrder::Rows};
  }
  const bool uniform =
      call.doesNotAccessMemory() && all_of(call.args(), [&](const Use& use) { return of(use).is_uniform(); });
  return uniform ? kUniform : kVarying;
}

/// Whether an aligned value is compared with a limit that lies between two vectors, as in `local_id.x < 64`.
bool Shapes::compares_alike(const Instruction& instruction) const {
  const auto* compare = dyn_cast<ICmpInst>(&instruction);
  const auto* limit = compare != nullptr ? dyn_cast<ConstantInt>(compare->getOperand(1)) : nullptr;
  if (limit == nullptr || !compare->isRelational() || of(compare->getOperand(0)) != Shape{1, true}) return false;
  const CmpInst::Predicate order = compare->getPredicate();
  const APInt first_above = limit->getValue() + (ICmpInst::isLE(order) || ICmpInst::isGT(order) ? 1 : 0);
  return first_above.countr_zero() >= Log2_32(layout_.width);
}

/// Follows the field of bits in which the lanes of an aligned value differ.
Shape Shapes::through_bits(const Instruction& instruction) const {
  const unsigned bits = address_bits(instruction.getType());
  if (bits == 0 || !isa<CastInst, BinaryOperator, FreezeInst>(instruction)) return kVarying;
  const Value* source = instruction.getOperand(0);
  const Shape input = of(source);
  if (!input.aligned) return kVarying;
  const int low = countr_zero(static_cast<std::uint64_t>(*input.stride));
  const int high = low + static_cast<int>(Log2_32(layout_.width));
  // The field stays below the sign bit, so that every extension keeps it.
  const auto moved = [&](int by) {
    if (high + by <= 0) return kUniform;
    if (low + by < 0 || high + by >= static_cast<int>(bits)) return kVarying;
    return Shape{std::int64_t{1} << (low + by), true};
  };
  if (isa<TruncInst, ZExtInst, SExtInst, FreezeInst>(instruction)) return moved(0);

  const auto* constant = isa<BinaryOperator>(instruction) ? dyn_cast<ConstantInt>(instruction.getOperand(1)) : nullptr;
  if (constant == nullptr) return kVarying;
  const APInt& value = constant->getValue();
  const APInt field = APInt::getBitsSet(bits, low, high);
  const int shift = static_cast<int>(value.getLimitedValue(bits));
  switch (instruction.getOpcode()) {
    case Instruction::Shl: return moved(shift);
    case Instruction::LShr:
    case Instruction::AShr: return moved(-shift);
    case Instruction::UDiv:
    case Instruction::URem:
      // No multiple of the divisor then lies within the lanes.
      if (value.isZero() || static_cast<int>(value.countr_zero()) < high) return kVarying;
      return instruction.getOpcode() == Instruction::UDiv ? kUniform : input;
    case Instruction::And:
      if (!value.intersects(field)) return kUniform;
      return field.isSubsetOf(value) ? input : kVarying;
    default: return kVarying;
  }
}

}  // namespace dc::compiler
