/// Away from the grid's edges, a clamped or wrapped coordinate is just the coordinate. Ranges show that, also in loops.
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/analysis/evolution.hpp"
#include "compiler/ir/flow.hpp"
#include "compiler/variants/variant_passes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

using Margins = std::array<std::uint64_t, 3>;

/// The margins may take an eighth of a side together.
constexpr std::uint64_t kSideForMargin = 16;

/// An instruction that always gives `value` less `amount`.
struct Folding {
  Instruction* instruction;
  WeakTrackingVH value;
  std::uint64_t amount = 0;
};

std::optional<Folding> fold_remainder(BinaryOperator& step, ScalarEvolution& scalars) {
  const auto* constant = dyn_cast<ConstantInt>(step.getOperand(1));
  const bool is_mask = step.getOpcode() == Instruction::And && constant != nullptr && constant->getValue().isMask();
  const bool is_remainder = step.getOpcode() == Instruction::URem || step.getOpcode() == Instruction::SRem;
  if (constant == nullptr || !(is_mask || is_remainder) || !constant->getValue().isStrictlyPositive())
    return std::nullopt;
  const ConstantRange range = scalars.getSignedRange(scalars.getSCEV(step.getOperand(0)));
  if (range.isEmptySet() || !range.isAllNonNegative()) return std::nullopt;
  const std::uint64_t period = constant->getZExtValue() + (is_mask ? 1 : 0);
  const std::uint64_t periods = range.getSignedMin().getZExtValue() / period;
  if (range.getSignedMax().getZExtValue() / period != periods) return std::nullopt;
  return Folding{&step, step.getOperand(0), periods * period};
}

std::optional<Folding> fold_by_range(Instruction& step, ScalarEvolution& scalars) {
  if (!isa<ICmpInst, MinMaxIntrinsic, BinaryOperator>(step)) return std::nullopt;
  const Type* type = step.getOperand(0)->getType();
  if (!type->isIntegerTy() || type->getIntegerBitWidth() > 64) return std::nullopt;
  if (auto* operation = dyn_cast<BinaryOperator>(&step)) return fold_remainder(*operation, scalars);
  const auto* compare = dyn_cast<ICmpInst>(&step);
  const CmpInst::Predicate test = compare != nullptr
                                      ? compare->getPredicate()
                                      : CmpInst::getNonStrictPredicate(cast<MinMaxIntrinsic>(step).getPredicate());
  const auto range = [&](unsigned operand) {
    const SCEV* value = scalars.getSCEV(step.getOperand(operand));
    return CmpInst::isSigned(test) ? scalars.getSignedRange(value) : scalars.getUnsignedRange(value);
  };
  const bool holds = range(0).icmp(test, range(1));
  if (compare == nullptr) {
    if (!holds && !range(1).icmp(test, range(0))) return std::nullopt;
    return Folding{&step, step.getOperand(holds ? 0 : 1)};
  }
  if (!holds && !range(0).icmp(compare->getInversePredicate(), range(1))) return std::nullopt;
  return Folding{&step, ConstantInt::getBool(step.getContext(), holds)};
}

std::vector<Folding> foldings(Function& kernel) {
  Evolution evolution{kernel};
  std::vector<Folding> found;
  for (Instruction& step : instructions(kernel)) {
    if (std::optional<Folding> folding = fold_by_range(step, evolution.scalars)) found.push_back(std::move(*folding));
  }
  return found;
}

void apply_foldings(const std::vector<Folding>& found) {
  for (const auto& [instruction, value, amount] : found) {
    IRBuilder<> builder{instruction};
    replace_and_erase(instruction,
                      amount == 0 ? &*value : builder.CreateSub(value, ConstantInt::get(value->getType(), amount)));
  }
}

/// What holds for the items that keep these distances from the edges.
std::vector<Folding> foldings(Function& kernel, const Margins& sides, const Margins& margins) {
  for (CallInst* call : calls_in(kernel)) {
    const std::optional<PositionQuery> query = as_position(call);
    if (!query || query->position != Position::GlobalId || sides[query->axis] == 0) continue;
    call->removeRetAttr(Attribute::Range);
    call->addRangeRetAttr({APInt{64, margins[query->axis]}, APInt{64, sides[query->axis] - margins[query->axis]}});
  }
  return foldings(kernel);
}

/// The narrowest that fold as much as any.
Margins choose_margins(Function& kernel, const Margins& sides) {
  Margins best{};
  std::size_t most = foldings(kernel, sides, best).size();
  for (const std::uint64_t width : {1, 2, 3, 4, 8, 16}) {
    Margins margins = best;
    for (unsigned axis = 0; axis < 3; ++axis)
      margins[axis] = width * kSideForMargin <= sides[axis] ? width : best[axis];
    if (const std::size_t count = foldings(kernel, sides, margins).size(); count > most)
      std::tie(best, most) = std::pair{margins, count};
  }
  for (std::uint64_t& margin : best) {
    const std::uint64_t needed = std::exchange(margin, 0);
    if (needed != 0 && foldings(kernel, sides, best).size() < most) margin = needed;
  }
  return best;
}

}  // namespace

bool fold_by_ranges(Function& kernel) {
  const std::vector<Folding> found = foldings(kernel);
  apply_foldings(found);
  return !found.empty();
}

void fold_margins(Function& kernel, const std::array<std::uint64_t, 3>& sides, std::size_t fewest) {
  const Margins margins = choose_margins(kernel, sides);
  const std::size_t anyway = foldings(kernel, sides, {}).size();
  const std::vector<Folding> found = foldings(kernel, sides, margins);
  bound_ids(kernel, {}, {});
  if (found.size() < anyway + fewest) return;
  apply_foldings(found);
  IRBuilder<> builder{split_after_stack_objects(kernel)->getSinglePredecessor()->getTerminator()};
  for (unsigned axis = 0; axis < 3; ++axis) {
    if (margins[axis] == 0) continue;
    Value* id = emit_position(builder, Position::GlobalId, axis);
    emit_interior(builder, builder.CreateICmpSGE(id, builder.getInt64(margins[axis])));
    emit_interior(builder, builder.CreateICmpSLT(id, builder.getInt64(sides[axis] - margins[axis])));
  }
}

}  // namespace dc::compiler
