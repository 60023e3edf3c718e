#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/ir/math.hpp"
#include "compiler/targets/cpu/vectorizer/lanes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

bool is_plain(const Value* value) { return !value->getType()->isAggregateType() && !value->getType()->isVectorTy(); }

/// Hints about one work-item, which say nothing about a vector of them.
bool is_hint(const Instruction& instruction) {
  const auto* intrinsic = dyn_cast<IntrinsicInst>(&instruction);
  return intrinsic != nullptr && intrinsic->getType()->isVoidTy() &&
         (intrinsic->isAssumeLikeIntrinsic() || intrinsic->getIntrinsicID() == Intrinsic::prefetch);
}

/// Null unless it is an access.
const Value* address_of(const Instruction& instruction) {
  return isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction) ? instruction.getOperand(0)
                                                            : getLoadStorePointerOperand(&instruction);
}

/// The way that always works.
Value* lane_by_lane(Lanes& lanes, Instruction& instruction) {
  IRBuilder<>& builder = lanes.builder;
  lanes.target.notes.add(instruction, Notes::Way::LaneByLane, address_of(instruction));
  SmallDenseMap<Value*, Value*> wide;
  for (Value* operand : instruction.operands()) {
    if (!lanes.shapes.of(operand).is_uniform()) wide[operand] = builder.CreateFreeze(lanes.wide(operand));
  }
  BasicBlock* before = builder.GetInsertBlock();
  Value* result = nullptr;
  lanes.for_each_lane([&](Value* lane) {
    result = lanes.repeat(instruction, [&](Value* operand) {
      return wide.contains(operand) ? lanes.extract(wide[operand], operand->getType(), lane) : lanes.defined(operand);
    });
    if (instruction.use_empty()) return;
    BasicBlock* loop = builder.GetInsertBlock();
    PHINode* so_far = PHINode::Create(lanes.wide_type(instruction.getType()), 2, "results", loop->begin());
    result = lanes.insert(so_far, result, lane);
    so_far->addIncoming(PoisonValue::get(so_far->getType()), before);
    so_far->addIncoming(result, loop);
  });
  return result;
}

/// `operand` with a harmless value in the lanes that do not run.
Value* tamed(Lanes& lanes, Value* operand, Constant* harmless) {
  if (lanes.is_full() || lanes.shapes.of(operand).is_uniform()) return lanes.wide(operand);
  return lanes.builder.CreateSelect(lanes.mask, lanes.wide(operand), lanes.spread(harmless, 0));
}

/// LLVM may divide by both arms of a select, and takes a zero in any lane to spoil all. So neither arm has one.
Value* tamed_divisor(Lanes& lanes, Value* divisor) {
  Value* wide = lanes.wide(divisor);
  if (lanes.is_full() || lanes.shapes.of(divisor).is_uniform()) return wide;
  IRBuilder<>& builder = lanes.builder;
  Value* ones = ConstantInt::get(wide->getType(), 1);
  return builder.CreateSelect(lanes.mask,
                              builder.CreateBinaryIntrinsic(Intrinsic::umax, builder.CreateFreeze(wide), ones), ones);
}

Value* widen_call(Lanes& lanes, CallInst& call) {
  SmallVector<Value*> arguments;
  if (const MathFunction* function = as_math(&call)) {
    // Leftovers in idle lanes could send the whole vector down the library's slow path.
    for (Value* argument : call.args()) arguments.push_back(tamed(lanes, argument, ConstantFP::get(call.getType(), 1)));
    return emit_math(lanes.builder, *function, arguments);
  }
  const Intrinsic::ID id = call.getIntrinsicID();
  if (!isTriviallyVectorizable(id)) return nullptr;
  for (const auto [i, argument] : enumerate(call.args())) {
    const bool stays_scalar = isVectorIntrinsicWithScalarOpAtArg(id, i);
    if (stays_scalar && !lanes.shapes.of(argument).is_uniform()) return nullptr;
    arguments.push_back(stays_scalar ? lanes.defined(argument) : lanes.wide(argument));
  }
  return lanes.builder.CreateIntrinsic(lanes.wide_type(call.getType()), id, arguments);
}

/// `local_id.x < n` becomes a comparison of 32-bit lane numbers with one number, which `fold_mask_tests` sees through.
/// Null for any other comparison.
Value* compare_lane_numbers(Lanes& lanes, const ICmpInst& compare) {
  IRBuilder<>& builder = lanes.builder;
  const unsigned width = lanes.target.width;
  const unsigned side = lanes.shapes.of(compare.getOperand(0)).is_uniform() ? 1 : 0;
  Value* position = compare.getOperand(side);
  Value* other = compare.getOperand(1 - side);
  if (lanes.shapes.of(position) != Shape{1, true} || !lanes.shapes.of(other).is_uniform()) return nullptr;

  const CmpInst::Predicate test = side == 0 ? compare.getPredicate() : compare.getSwappedPredicate();
  Value* base = lanes.defined(position);
  Value* limit = lanes.defined(other);
  // The lane that holds `limit`: -1 if it is lower than all, `width` if higher.
  Value* lane = builder.CreateBinaryIntrinsic(Intrinsic::umin, builder.CreateSub(limit, base),
                                              ConstantInt::get(base->getType(), width));
  lane = builder.CreateZExtOrTrunc(lane, builder.getInt32Ty());
  if (compare.isRelational()) {
    Value* is_lower = builder.CreateICmp(compare.isSigned() ? CmpInst::ICMP_SLT : CmpInst::ICMP_ULT, limit, base);
    lane = builder.CreateSelect(is_lower, builder.getInt32(-1), lane);
  }
  return builder.CreateICmp(compare.isUnsigned() ? ICmpInst::getSignedPredicate(test) : test,
                            lanes.spread(builder.getInt32(0), 1), lanes.spread(lane, 0));
}

/// Null if the instruction has no vector form.
Value* widen_computation(Lanes& lanes, Instruction& instruction) {
  IRBuilder<>& builder = lanes.builder;
  const auto wide = [&](unsigned i) { return lanes.wide(instruction.getOperand(i)); };
  const auto narrow_if_uniform = [&](Value* value) {
    return lanes.shapes.of(value).is_uniform() ? lanes.defined(value) : lanes.wide(value);
  };
  if (const auto* part = dyn_cast<ExtractValueInst>(&instruction))
    return builder.CreateExtractValue(wide(0), part->getIndices());
  if (isa<FreezeInst>(instruction)) return builder.CreateFreeze(wide(0));
  if (isa<SelectInst>(instruction) && is_plain(instruction.getOperand(0))) {
    Value* condition = narrow_if_uniform(instruction.getOperand(0));
    Value* then = wide(1);
    return lanes.blend(condition, then, wide(2));
  }
  if (!is_plain(&instruction) || !all_of(instruction.operands(), is_plain)) return nullptr;

  if (auto* call = dyn_cast<CallInst>(&instruction)) return widen_call(lanes, *call);
  if (isa<GetElementPtrInst>(instruction)) {
    // A base that stays scalar lets a gather use short offsets.
    const auto operands = map_to_vector(instruction.operands(), narrow_if_uniform);
    Value* address = builder.CreateGEP(cast<GetElementPtrInst>(instruction).getSourceElementType(), operands.front(),
                                       ArrayRef<Value*>(operands).drop_front());
    return address->getType()->isVectorTy() ? address : lanes.spread(address, 0);
  }
  if (!isa<CastInst, UnaryOperator, BinaryOperator, CmpInst>(instruction)) return nullptr;
  if (const auto* compare = dyn_cast<ICmpInst>(&instruction)) {
    if (Value* mask = compare_lane_numbers(lanes, *compare)) return mask;
  }
  Value* first = wide(0);
  if (const auto* cast = dyn_cast<CastInst>(&instruction)) {
    return builder.CreateCast(cast->getOpcode(), first, lanes.wide_type(cast->getType()));
  }
  if (const auto* unary = dyn_cast<UnaryOperator>(&instruction)) return builder.CreateUnOp(unary->getOpcode(), first);
  if (const auto* compare = dyn_cast<CmpInst>(&instruction))
    return builder.CreateCmp(compare->getPredicate(), first, wide(1));
  Value* second = instruction.isIntDivRem() ? tamed_divisor(lanes, instruction.getOperand(1)) : wide(1);
  return builder.CreateBinOp(cast<BinaryOperator>(instruction).getOpcode(), first, second);
}

}  // namespace

void widen_instruction(Lanes& lanes, Instruction& instruction) {
  if (is_hint(instruction)) return;
  const auto base = [&](Value* operand) { return lanes.defined(operand); };
  if (callee_name(&instruction) == kLane) return lanes.define(&instruction, lanes.builder.getInt64(0));
  if (callee_name(&instruction) == kConverge) return;
  if (callee_name(&instruction) == kOpaque) {
    Value* truth = instruction.getOperand(0);
    return lanes.define(&instruction, lanes.shapes.of(&instruction).is_varying() ? lanes.wide(truth) : base(truth));
  }
  if (const std::optional<SubgroupOp> operation = as_subgroup_op(&instruction)) {
    Value* source = operation->kind == SubgroupOp::Kind::Shuffle ? lanes.wide(instruction.getOperand(1)) : nullptr;
    return lanes.define(&instruction,
                        emit_subgroup_op(lanes.builder, *operation, lanes.mask, lanes.wide(instruction.getOperand(0)),
                                         source, &lanes.target.isa));
  }
  if (!lanes.shapes.of(&instruction).is_varying()) {
    if (const Value* address = address_of(instruction))
      lanes.target.notes.add(instruction, Notes::Way::Uniform, address);
    const bool as_written =
        all_of(instruction.operands(), [&](Value* each) { return lanes.shapes.of(each).is_uniform(); });
    return lanes.define(&instruction,
                        as_written ? lanes.repeat(instruction, base) : lanes.repeat_on_bases(instruction, base));
  }
  if (isa<LoadInst, StoreInst>(instruction) && widen_access(lanes, instruction)) return;
  if (widen_record(lanes, instruction)) return;
  if (instruction.isAtomic() && widen_atomic(lanes, instruction)) return;

  Value* result = widen_computation(lanes, instruction);
  if (auto* made = dyn_cast_or_null<Instruction>(result);
      made != nullptr && made->getOpcode() == instruction.getOpcode()) {
    made->copyIRFlags(&instruction);
    made->setName(instruction.getName());
  }
  lanes.define(&instruction, result != nullptr ? result : lane_by_lane(lanes, instruction));
}

}  // namespace dc::compiler
