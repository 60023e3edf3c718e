#include "compiler/targets/cpu/vectorizer/progression.hpp"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

namespace dc::compiler {
using namespace llvm;
using namespace llvm::PatternMatch;
namespace {

using Stride = std::optional<std::int64_t>;

/// Bounds the walk, and with it the scalar code in front of one access.
constexpr unsigned kMaxValues = 48;

bool has_uniform_condition(const Instruction& instruction, const Shapes& shapes) {
  return isa<SelectInst>(instruction) && shapes.of(instruction.getOperand(0)).is_uniform();
}

}  // namespace

Stride Progression::stride(Value* value) {
  if (const Shape shape = lanes_.shapes.of(value); !shape.is_varying()) return shape.stride;
  if (const auto known = strides_.find(value); known != strides_.end()) return known->second;
  const Type* type = value->getType();
  if (strides_.size() >= kMaxValues || !type->isIntOrPtrTy() || type->getScalarSizeInBits() > 64) return std::nullopt;
  strides_[value] = std::nullopt;
  const Stride found = find_stride(*cast<Instruction>(value));
  return strides_[value] = found;
}

Stride Progression::find_stride(Instruction& instruction) {
  const auto stride_of = [&](Value* operand) { return stride(operand); };
  if (auto* phi = dyn_cast<PHINode>(&instruction)) return induction_stride(*phi);
  if (const Stride linear = linear_stride(instruction, stride_of)) return linear;
  if (const std::optional<Piecewise> piecewise = as_piecewise(instruction)) return piecewise->stride;
  if (has_uniform_condition(instruction, lanes_.shapes)) {
    const Stride then = stride(instruction.getOperand(1));
    return then == stride(instruction.getOperand(2)) ? then : std::nullopt;
  }
  const bool is_plain =
      isa<BinaryOperator, CastInst, GetElementPtrInst, LoadInst>(instruction) && !instruction.isIntDivRem();
  if (is_plain && all_of(instruction.operands(), [&](Value* operand) { return stride(operand) == 0; })) return 0;
  return std::nullopt;
}

/// A loop's counter or pointer that all lanes advance by the same amount keeps the spacing that it starts with.
Stride Progression::induction_stride(PHINode& phi) {
  const Loop* loop = lanes_.shapes.loops().getLoopFor(phi.getParent());
  if (loop == nullptr || loop->getHeader() != phi.getParent()) return std::nullopt;
  const auto* step = dyn_cast<Instruction>(phi.getIncomingValueForBlock(loop->getLoopLatch()));
  if (step == nullptr || !is_contained(step->operands(), &phi)) return std::nullopt;
  const Stride per_unit = linear_stride(
      *step, [&](Value* operand) { return operand == &phi ? Stride{1} : lanes_.shapes.of(operand).stride; });
  return per_unit == 1 ? stride(phi.getIncomingValueForBlock(loop->getLoopPreheader())) : std::nullopt;
}

std::optional<Progression::Piecewise> Progression::as_piecewise(Instruction& instruction) {
  const auto* limit = dyn_cast<MinMaxIntrinsic>(&instruction);
  if (!instruction.getType()->isIntegerTy() ||
      (limit == nullptr && !isa<SExtInst, ZExtInst, BinaryOperator>(instruction))) {
    return std::nullopt;
  }
  Value* input = instruction.getOperand(0);
  Value* other = isa<CastInst>(instruction) ? nullptr : instruction.getOperand(1);
  if (limit != nullptr && lanes_.shapes.of(input).is_uniform()) std::swap(input, other);
  if (other != nullptr && !lanes_.shapes.of(other).is_uniform()) return std::nullopt;
  const Stride step = stride(input);
  // The lanes must span less than half of the type's range, or a wrap could go unseen.
  const unsigned bits = input->getType()->getIntegerBitWidth();
  if (!step || !isInt<32>(*step) || !isIntN(bits, *step * lanes_.target.width)) return std::nullopt;
  if (limit != nullptr) return Piecewise{input, *step, limit->isSigned()};
  if (other == nullptr) return Piecewise{input, *step, isa<SExtInst>(instruction)};

  // Pieces shorter than a few vectors would fail the check too often to pay for it.
  const auto* constant = dyn_cast<ConstantInt>(other);
  const std::uint64_t long_enough = 2 * std::abs(*step) * lanes_.target.width;
  const unsigned opcode = instruction.getOpcode();
  if (instruction.isIntDivRem()) {
    if (constant != nullptr && constant->getValue().abs().ult(long_enough)) return std::nullopt;
    const bool divides = opcode == Instruction::SDiv || opcode == Instruction::UDiv;
    return Piecewise{input, divides ? 0 : *step, opcode == Instruction::SDiv || opcode == Instruction::SRem};
  }
  if (constant == nullptr) return std::nullopt;
  const APInt& value = constant->getValue();
  if (opcode == Instruction::And && value.isMask() && value.uge(long_enough - 1)) return Piecewise{input, *step, false};
  if ((opcode == Instruction::LShr || opcode == Instruction::AShr) && value.ult(std::min(bits, 62U))) {
    const std::int64_t divisor = std::int64_t{1} << value.getZExtValue();
    if (*step % divisor == 0) return Piecewise{input, *step / divisor, opcode == Instruction::AShr};
    if (static_cast<std::uint64_t>(divisor) >= long_enough) return Piecewise{input, 0, opcode == Instruction::AShr};
  }
  return std::nullopt;
}

Value* Progression::base(Value* value) {
  if (!lanes_.shapes.of(value).is_varying()) return lanes_.defined(value);
  if (Value* known = bases_.lookup(value)) return known;
  Value* found = find_base(*cast<Instruction>(value));
  return bases_[value] = found;
}

Value* Progression::find_base(Instruction& instruction) {
  if (isa<PHINode, LoadInst>(instruction)) return base_by_inspection(instruction);
  const bool is_linear = linear_stride(instruction, [&](Value* operand) { return stride(operand); }).has_value();
  const std::optional<Piecewise> piecewise = is_linear ? std::nullopt : as_piecewise(instruction);
  Value* first = lanes_.repeat_on_bases(instruction, [&](Value* operand) { return base(operand); });
  if (!piecewise || stride(piecewise->input) == 0) return first;

  // Every break in such a function makes it fall behind, so the two outer lanes tell whether there is one between.
  Value* last_input = last_without_wrapping(piecewise->input, piecewise->is_signed);
  if (isa<CastInst>(instruction) || (instruction.isShift() && piecewise->stride != 0)) return first;
  Value* last = lanes_.repeat_on_bases(
      instruction, [&](Value* operand) { return operand == piecewise->input ? last_input : base(operand); });
  require(lanes_.builder.CreateICmpEQ(last, lanes_.advance(first, piecewise->stride, lanes_.target.width - 1)));
  return first;
}

Value* Progression::base_by_inspection(Instruction& instruction) {
  IRBuilder<>& builder = lanes_.builder;
  Value* wide = builder.CreateFreeze(lanes_.wide(&instruction));
  Value* first = builder.CreateExtractElement(wide, std::uint64_t{0});
  Value* differs = builder.CreateICmpNE(wide, lanes_.spread(first, *stride(&instruction)));
  require(builder.CreateNot(lanes_.any(builder.CreateAnd(differs, lanes_.mask))));
  return first;
}

Value* Progression::last_without_wrapping(Value* value, bool is_signed) {
  Value* first = base(value);
  const std::int64_t step = *stride(value);
  Value* last = lanes_.advance(first, step, lanes_.target.width - 1);
  if (step != 0 && !cannot_wrap(value, is_signed, 0)) {
    const CmpInst::Predicate order = is_signed ? CmpInst::ICMP_SLT : CmpInst::ICMP_ULT;
    require(step > 0 ? lanes_.builder.CreateICmp(order, first, last) : lanes_.builder.CreateICmp(order, last, first));
  }
  return last;
}

bool Progression::cannot_wrap(Value* value, bool is_signed, unsigned depth) {
  if (stride(value) == 0 || lanes_.shapes.of(value).aligned || as_position(value)) return true;
  // A promise not to overflow binds only the lanes that run. Small strides keep the stride itself from wrapping.
  auto* sum = dyn_cast<BinaryOperator>(value);
  if (sum == nullptr || !lanes_.is_full() || depth > 4 || sum->getType()->getIntegerBitWidth() < 32) return false;
  if (sum->getOpcode() != Instruction::Add && sum->getOpcode() != Instruction::Sub) return false;
  if (!(is_signed ? sum->hasNoSignedWrap() : sum->hasNoUnsignedWrap())) return false;
  return all_of(sum->operands(), [&](Value* operand) {
    const Stride step = stride(operand);
    return step && isInt<16>(*step) && cannot_wrap(operand, is_signed, depth + 1);
  });
}

void Progression::require(Value* condition) {
  holds_ = holds_ == lanes_.builder.getTrue() ? condition : lanes_.builder.CreateLogicalAnd(holds_, condition);
}

Value* Progression::true_in_all_lanes(Value* condition, bool wanted) {
  IRBuilder<>& builder = lanes_.builder;
  const auto as_wanted = [&](Value* truth) { return wanted ? truth : builder.CreateNot(truth); };
  if (lanes_.shapes.of(condition).is_uniform()) return as_wanted(lanes_.defined(condition));
  Value* a = nullptr;
  Value* b = nullptr;
  if (match(condition, m_Not(m_Value(a)))) return true_in_all_lanes(a, !wanted);
  if (wanted ? match(condition, m_LogicalAnd(m_Value(a), m_Value(b)))
             : match(condition, m_LogicalOr(m_Value(a), m_Value(b)))) {
    Value* left = builder.CreateFreeze(true_in_all_lanes(a, wanted));
    return builder.CreateLogicalAnd(left, true_in_all_lanes(b, wanted));
  }

  // An ordering that holds in the outer lanes of evenly spaced values holds in between.
  auto* compare = dyn_cast<ICmpInst>(condition);
  const auto is_narrow = [&](Value* operand) {
    const Stride step = stride(operand);
    return step && operand->getType()->isIntegerTy() && isInt<32>(*step) &&
           isIntN(operand->getType()->getIntegerBitWidth(), *step * lanes_.target.width);
  };
  if (compare == nullptr || !compare->isRelational() || !all_of(compare->operands(), is_narrow)) {
    return lanes_.all(as_wanted(lanes_.wide(condition)));
  }
  const auto in_outer_lane = [&](function_ref<Value*(Value*)> operand) {
    return as_wanted(lanes_.repeat_on_bases(*compare, operand));
  };
  Value* first = in_outer_lane([&](Value* operand) { return base(operand); });
  Value* last = in_outer_lane([&](Value* operand) { return last_without_wrapping(operand, compare->isSigned()); });
  return builder.CreateLogicalAnd(holds_, builder.CreateAnd(first, last));
}

}  // namespace dc::compiler
