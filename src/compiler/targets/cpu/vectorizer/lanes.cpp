#include "compiler/targets/cpu/vectorizer/lanes.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/MDBuilder.h>

namespace dc::compiler {
using namespace llvm;
namespace {

SmallVector<Type*> parts_of(Type* type) {
  if (const auto* vector = dyn_cast<FixedVectorType>(type)) {
    return SmallVector<Type*>(vector->getNumElements(), vector->getElementType());
  }
  if (type->isArrayTy()) return SmallVector<Type*>(type->getArrayNumElements(), type->getArrayElementType());
  return SmallVector<Type*>{type->subtypes()};
}

bool has_parts(const Type* type) { return type->isAggregateType() || type->isVectorTy(); }

Value* get_part(IRBuilder<>& builder, Value* whole, unsigned i) {
  return whole->getType()->isVectorTy() ? builder.CreateExtractElement(whole, i) : builder.CreateExtractValue(whole, i);
}

Value* assemble(IRBuilder<>& builder, Type* type, function_ref<Value*(unsigned)> part) {
  Value* whole = PoisonValue::get(type);
  for (unsigned i = 0, count = parts_of(type).size(); i < count; ++i) {
    whole = type->isVectorTy() ? builder.CreateInsertElement(whole, part(i), i)
                               : builder.CreateInsertValue(whole, part(i), i);
  }
  return whole;
}

}  // namespace

bool Lanes::is_full() const { return isa<Constant>(mask) && cast<Constant>(mask)->isAllOnesValue(); }

VectorType* Lanes::mask_type() const {
  return FixedVectorType::get(Type::getInt1Ty(output_.getContext()), target.width);
}

Type* Lanes::wide_type(Type* type) const {
  if (!has_parts(type)) return FixedVectorType::get(type, target.width);
  return StructType::get(type->getContext(),
                         map_to_vector(parts_of(type), [&](Type* part) { return wide_type(part); }));
}

Value* Lanes::defined(Value* scalar) const {
  Value* result = values_.lookup(scalar);
  return result != nullptr ? result : scalar;  // A constant stands for itself.
}

Value* Lanes::wide(Value* scalar) {
  const Shape shape = shapes.of(scalar);
  return shape.is_varying() ? defined(scalar) : spread(defined(scalar), *shape.stride);
}

Value* Lanes::spread(Value* base, std::int64_t stride) {
  Type* type = base->getType();
  if (has_parts(type)) {
    return assemble(builder, wide_type(type), [&](unsigned i) { return spread(get_part(builder, base, i), 0); });
  }
  if (stride == 0) return builder.CreateVectorSplat(target.width, base);
  SmallVector<Constant*> steps;
  for (std::uint64_t lane = 0; lane < target.width; ++lane) {
    steps.push_back(ConstantInt::get(type->isPointerTy() ? builder.getInt64Ty() : type, lane * stride));
  }
  if (type->isPointerTy()) return builder.CreatePtrAdd(base, ConstantVector::get(steps));
  return builder.CreateAdd(builder.CreateVectorSplat(target.width, base), ConstantVector::get(steps));
}

Value* Lanes::advance(Value* base, std::int64_t stride, std::int64_t steps) {
  const std::uint64_t distance = static_cast<std::uint64_t>(stride) * steps;
  if (distance == 0) return base;
  if (base->getType()->isPointerTy()) return builder.CreatePtrAdd(base, builder.getInt64(distance));
  return builder.CreateAdd(base, ConstantInt::get(base->getType(), distance));
}

Value* Lanes::extract(Value* wide, Type* type, Value* lane) {
  if (!has_parts(type)) return builder.CreateExtractElement(wide, lane);
  const SmallVector<Type*> parts = parts_of(type);
  return assemble(builder, type,
                  [&](unsigned i) { return extract(builder.CreateExtractValue(wide, i), parts[i], lane); });
}

Value* Lanes::insert(Value* wide, Value* value, Value* lane) {
  if (!has_parts(value->getType())) return builder.CreateInsertElement(wide, value, lane);
  return assemble(builder, wide->getType(), [&](unsigned i) {
    Value* part = builder.CreateExtractValue(wide, i);
    return insert(part, get_part(builder, value, i), lane);
  });
}

Value* Lanes::blend(Value* condition, Value* then, Value* otherwise) {
  if (then->getType()->isVectorTy()) return builder.CreateSelect(condition, then, otherwise);
  return assemble(builder, then->getType(), [&](unsigned i) {
    Value* part = builder.CreateExtractValue(then, i);
    return blend(condition, part, builder.CreateExtractValue(otherwise, i));
  });
}

Value* Lanes::bits(Value* lanes) { return builder.CreateBitCast(lanes, builder.getIntNTy(target.width)); }

Value* Lanes::any(Value* lanes) { return builder.CreateIsNotNull(bits(lanes)); }

Value* Lanes::all(Value* lanes) {
  if (const auto* constant = dyn_cast<Constant>(lanes)) return builder.getInt1(constant->isAllOnesValue());
  return builder.CreateIsNull(bits(builder.CreateNot(lanes)));
}

Instruction* Lanes::repeat(const Instruction& instruction, function_ref<Value*(Value*)> operand) {
  Instruction* copy = instruction.clone();
  for (Use& use : copy->operands()) {
    if (isa<Instruction, Argument>(use.get())) use.set(operand(use));
  }
  copy->dropUnknownNonDebugMetadata({LLVMContext::MD_range, LLVMContext::MD_noundef});
  return builder.Insert(copy, instruction.getName());
}

Value* Lanes::repeat_on_bases(const Instruction& instruction, function_ref<Value*(Value*)> base) {
  if (const auto* disjoint = dyn_cast<PossiblyDisjointInst>(&instruction);
      disjoint != nullptr && disjoint->isDisjoint()) {
    Value* left = base(instruction.getOperand(0));
    return builder.CreateAdd(left, base(instruction.getOperand(1)));
  }
  Instruction* copy = repeat(instruction, base);
  copy->dropPoisonGeneratingAnnotations();
  copy->dropUBImplyingAttrsAndMetadata();
  // A shuffle from `lane + 1` is then one with constant indices.
  if (Constant* known = ConstantFoldInstruction(copy, copy->getDataLayout())) {
    copy->eraseFromParent();
    return known;
  }
  return copy;
}

BasicBlock* Lanes::new_block(const Twine& name) { return BasicBlock::Create(output_.getContext(), name, &output_); }

Value* Lanes::choose(Value* condition, function_ref<Value*()> likely, function_ref<Value*()> otherwise) {
  if (const auto* known = dyn_cast<ConstantInt>(condition)) return known->isOne() ? likely() : otherwise();
  BasicBlock* quick = new_block("quick");
  BasicBlock* general = new_block("general");
  BasicBlock* merge = new_block("merge");
  builder.CreateCondBr(builder.CreateFreeze(condition), quick, general,
                       MDBuilder{builder.getContext()}.createBranchWeights(31, 1));
  const auto run = [&](BasicBlock* block, function_ref<Value*()> body) {
    builder.SetInsertPoint(block);
    Value* result = body();
    return std::pair{result, builder.CreateBr(merge)->getParent()};
  };
  const auto first = run(quick, likely);
  const auto second = run(general, otherwise);
  builder.SetInsertPoint(merge);
  if (first.first->getType()->isVoidTy()) return first.first;
  PHINode* result = builder.CreatePHI(first.first->getType(), 2);
  for (const auto& [value, block] : {first, second}) result->addIncoming(value, block);
  return result;
}

void Lanes::for_each_lane(function_ref<void(Value*)> body) {
  Value* running = builder.CreateZExt(bits(mask), builder.getInt64Ty());
  BasicBlock* before = builder.GetInsertBlock();
  BasicBlock* loop = new_block("lane");
  BasicBlock* after = new_block("lanes.done");
  builder.CreateBr(loop);
  builder.SetInsertPoint(loop);
  PHINode* left = builder.CreatePHI(running->getType(), 2);
  body(builder.CreateBinaryIntrinsic(Intrinsic::cttz, left, builder.getTrue()));
  Value* rest = builder.CreateAnd(left, builder.CreateSub(left, builder.getInt64(1)));
  left->addIncoming(running, before);
  left->addIncoming(rest, loop);
  builder.CreateCondBr(builder.CreateIsNotNull(rest), loop, after);
  builder.SetInsertPoint(after);
}

AllocaInst* Lanes::new_slot(Type* type, const Twine& name) {
  BasicBlock& entry = output_.getEntryBlock();
  return IRBuilder<>{&entry, entry.begin()}.CreateAlloca(type, nullptr, name);
}

Value* Lanes::scratch(unsigned which) {
  if (scratch_[which] == nullptr) {
    Type* words = wide_type(builder.getInt64Ty());
    scratch_[which] = new_slot(which < 2 ? words : ArrayType::get(words, kMostFields), "scratch");
    scratch_[which]->setMetadata(kScratchMetadata, MDNode::get(builder.getContext(), {}));
  }
  return scratch_[which];
}

}  // namespace dc::compiler
