/// Atomic updates. Those of all lanes to one place become one.
#include "compiler/targets/cpu/vectorizer/progression.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

class UpdateWidener {
 public:
  UpdateWidener(Lanes& lanes, AtomicRMWInst& update)
      : lanes_(lanes), builder_(lanes.builder), update_(update), type_(update.getType()) {}

  Value* widen() {
    using enum AtomicRMWInst::BinOp;
    const bool can_fold = update_.use_empty() &&
                          is_contained({And, Or, Xor, FMin, Min, FMax, Max, UMin, UMax, FAdd}, update_.getOperation());
    Progression progression{lanes_};
    Value* pointer = update_.getPointerOperand();
    const bool combines = (is_counted() || can_fold) && progression.stride(pointer) == 0;
    lanes_.target.notes.add(update_, combines ? Notes::Way::Combined : Notes::Way::LaneByLane, pointer);
    if (!combines) return each_lane();
    address_ = progression.base(pointer);
    const auto combined = [&] {
      if (is_counted()) return count();
      fold();
      return static_cast<Value*>(PoisonValue::get(vector_type()));
    };
    return lanes_.choose(progression.holds(), combined, [&] { return each_lane(); });
  }

 private:
  bool is_counted() const { return is_contained({AtomicRMWInst::Add, AtomicRMWInst::Sub}, update_.getOperation()); }

  Value* fold() {
    const auto folded = [&](Combine combine) {
      return once(emit_reduction(builder_, combine, operands(identity_of(combine, vector_type()))));
    };
    Constant* zeros = Constant::getNullValue(vector_type());
    switch (update_.getOperation()) {
      case AtomicRMWInst::And:
        return once(builder_.CreateAndReduce(operands(Constant::getAllOnesValue(vector_type()))));
      case AtomicRMWInst::Or: return once(builder_.CreateOrReduce(operands(zeros)));
      case AtomicRMWInst::Xor: return once(builder_.CreateXorReduce(operands(zeros)));
      case AtomicRMWInst::FMin:
      case AtomicRMWInst::Min: return folded(Combine::Min);
      case AtomicRMWInst::FMax:
      case AtomicRMWInst::Max: return folded(Combine::Max);
      case AtomicRMWInst::UMin: return folded(Combine::UMin);
      case AtomicRMWInst::UMax: return folded(Combine::UMax);
      default: return add_floats();
    }
  }

  Type* vector_type() const { return lanes_.wide_type(type_); }

  Value* operands(Constant* neutral) {
    return builder_.CreateSelect(lanes_.mask, builder_.CreateFreeze(lanes_.wide(update_.getValOperand())), neutral);
  }

  Value* apply(Value* address, Value* operand) {
    return builder_.CreateAtomicRMW(update_.getOperation(), address, operand, update_.getAlign(), update_.getOrdering(),
                                    update_.getSyncScopeID());
  }

  Value* once(Value* operand) { return apply(address_, operand); }

  Value* count() {
    Value* steps = operands(Constant::getNullValue(vector_type()));
    Value* old = lanes_.spread(once(emit_reduction(builder_, Combine::Add, steps)), 0);
    Value* before = emit_prefix_sum(builder_, steps);
    return update_.getOperation() == AtomicRMWInst::Add ? builder_.CreateAdd(old, before)
                                                        : builder_.CreateSub(old, before);
  }

  /// Adds lane after lane, so that the sum is one that separate updates could have left.
  Value* add_floats() {
    Value* terms = operands(identity_of(Combine::Add, vector_type()));
    Type* integer = builder_.getIntNTy(type_->getScalarSizeInBits());
    BasicBlock* retry = lanes_.new_block("retry");
    BasicBlock* added = lanes_.new_block("added");
    builder_.CreateBr(retry);
    builder_.SetInsertPoint(retry);
    LoadInst* old = builder_.CreateAlignedLoad(integer, address_, update_.getAlign());
    old->setAtomic(AtomicOrdering::Monotonic, update_.getSyncScopeID());
    Value* sum = builder_.CreateFAddReduce(builder_.CreateBitCast(old, type_), terms);
    Value* swap =
        builder_.CreateAtomicCmpXchg(address_, old, builder_.CreateBitCast(sum, integer), update_.getAlign(),
                                     update_.getOrdering(), AtomicOrdering::Monotonic, update_.getSyncScopeID());
    builder_.CreateCondBr(builder_.CreateExtractValue(swap, 1), added, retry);
    builder_.SetInsertPoint(added);
    return sum;
  }

  Value* each_lane() {
    Value* operand = update_.getValOperand();
    const bool is_uniform = lanes_.shapes.of(operand).is_uniform();
    Value* addresses = lanes_.scratch(0);
    Value* values = lanes_.scratch(1);
    builder_.CreateStore(lanes_.wide(update_.getPointerOperand()), addresses);
    if (!is_uniform) builder_.CreateStore(lanes_.wide(operand), values);
    const auto update = [&](Value* lane) {
      Value* address =
          builder_.CreateLoad(builder_.getPtrTy(), builder_.CreateGEP(builder_.getPtrTy(), addresses, lane));
      Value* own = builder_.CreateGEP(type_, values, lane);
      Value* old = apply(address, is_uniform ? lanes_.defined(operand) : builder_.CreateLoad(type_, own));
      if (!update_.use_empty()) builder_.CreateStore(old, own);
    };
    const auto unrolled = [&] {
      for (unsigned lane = 0; lane < lanes_.target.width; ++lane) update(builder_.getInt64(lane));
      return builder_.CreateLoad(vector_type(), values);
    };
    const auto in_a_loop = [&] {
      lanes_.for_each_lane(update);
      return builder_.CreateLoad(vector_type(), values);
    };
    // Without a lock an update takes a cycle or two, no more than a turn of the loop would.
    if (update_.getSyncScopeID() != SyncScope::SingleThread) return in_a_loop();
    return lanes_.choose(lanes_.all(lanes_.mask), unrolled, in_a_loop);
  }

  Lanes& lanes_;
  IRBuilder<>& builder_;
  AtomicRMWInst& update_;
  Type* type_;
  Value* address_ = nullptr;  ///< Of all lanes.
};

}  // namespace

bool widen_atomic(Lanes& lanes, Instruction& atomic) {
  if (atomic.isVolatile()) return false;
  const auto once = [&] { return lanes.repeat(atomic, [&](Value* operand) { return lanes.defined(operand); }); };
  if (auto* update = dyn_cast<AtomicRMWInst>(&atomic);
      update != nullptr && update->getType()->getScalarSizeInBits() <= 64) {
    lanes.define(update, UpdateWidener{lanes, *update}.widen());
  } else if (isa<FenceInst>(atomic)) {
    once();
  } else if (isa<LoadInst>(atomic) && lanes.shapes.of(atomic.getOperand(0)).is_uniform()) {
    lanes.define(&atomic, lanes.spread(once(), 0));
  } else {
    return false;
  }
  return true;
}

}  // namespace dc::compiler
