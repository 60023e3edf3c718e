/// LLVM's coroutine passes would do this too, but keep every value in the frame that a position gives for free, and
/// leave a call for each resumption. This leaves one function that inlines into the loop over a group.
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/SSAUpdater.h>

#include "compiler/ir/flow.hpp"
#include "compiler/ir/math.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/targets/cpu/cpu_passes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

/// Up to this many operations cost less than a place in the frame.
constexpr int kMaxRepeated = 4;

/// The scalar block is the only read-only argument.
bool reads_argument(const Instruction& instruction) {
  const auto* load = dyn_cast<LoadInst>(&instruction);
  const auto* block = load != nullptr ? dyn_cast<Argument>(getUnderlyingObject(load->getPointerOperand())) : nullptr;
  return block != nullptr && load->isSimple() && block->hasAttribute(Attribute::ReadOnly);
}

/// Whether `value` follows from arguments and positions in no more than `budget` cheap operations.
bool can_repeat(const Value* value, int& budget) {
  const auto* instruction = dyn_cast<Instruction>(value);
  if (instruction == nullptr || instruction->getParent()->isEntryBlock()) return true;
  if (isa<PHINode, FreezeInst>(instruction) || instruction->isIntDivRem() || as_math(instruction) != nullptr)
    return false;
  const bool is_pure = !instruction->mayReadFromMemory() && isSafeToSpeculativelyExecute(instruction);
  if (!is_pure && !reads_argument(*instruction)) return false;
  const bool is_free = isa<CastInst, InsertElementInst>(instruction) || callee_name(instruction).starts_with("dc.");
  if (!is_free && --budget < 0) return false;
  return all_of(instruction->operands(), [&](const Value* operand) { return can_repeat(operand, budget); });
}

Value* repeat(IRBuilder<>& builder, Value* value) {
  const auto* instruction = dyn_cast<Instruction>(value);
  if (instruction == nullptr || instruction->getParent()->isEntryBlock()) return value;
  Instruction* copy = instruction->clone();
  for (Use& operand : copy->operands()) operand.set(repeat(builder, operand));
  return builder.Insert(copy, instruction->getName());
}

class Splitter {
 public:
  Splitter(Function& function, ArrayRef<CallInst*> stops, bool keep_variables)
      : function_(function), entry_(function.getEntryBlock()), builder_(function.getContext()) {
    cut(stops);
    for (AllocaInst* object : stack_objects()) {
      if (keep_variables) {
        copy_at_stops(*object);
      } else {
        move_to_frame(*object);
      }
    }
    std::vector<Crossing> crossings;
    for (Instruction& value : instructions(function)) {
      if (Crossing crossing = trace(value); !crossing.resumptions.empty()) crossings.push_back(std::move(crossing));
    }
    // All repetitions are written before any use changes.
    for (Crossing& crossing : crossings) restore(crossing);
    for (const Crossing& crossing : crossings) rewrite_uses(crossing);
  }

  std::uint64_t frame_bytes() const { return alignTo(bytes_, kFrameAlignment); }

 private:
  /// A value that is used after a stop.
  struct Crossing {
    Instruction* value;
    SmallVector<Use*> uses{};
    SmallVector<std::pair<BasicBlock*, Value*>> resumptions{};  ///< With what stands for the value there.
  };

  void cut(ArrayRef<CallInst*> stops) {
    BasicBlock* body = split_after_stack_objects(function_);
    entry_.getTerminator()->eraseFromParent();
    builder_.SetInsertPoint(&entry_);
    frame_ = builder_.CreateCall(declare_pure(*function_.getParent(), kFrame, builder_.getPtrTy(), {}));
    for (BasicBlock& block : function_) {
      if (auto* end = dyn_cast_or_null<ReturnInst>(block.getTerminator())) {
        IRBuilder<>{end}.CreateStore(builder_.getInt32(kStateDone), frame_);
      }
    }
    BasicBlock* leave = BasicBlock::Create(function_.getContext(), "leave", &function_);
    Type* result = function_.getReturnType();
    ReturnInst::Create(function_.getContext(), result->isVoidTy() ? nullptr : builder_.getTrue(), leave);
    BasicBlock* nowhere = BasicBlock::Create(function_.getContext(), "nowhere", &function_);
    new UnreachableInst(function_.getContext(), nowhere);
    SwitchInst* resume = builder_.CreateSwitch(builder_.CreateLoad(builder_.getInt32Ty(), frame_), nowhere);
    resume->addCase(builder_.getInt32(kStateStart), body);
    resume->addCase(builder_.getInt32(kStateDone), leave);

    int barriers = kStateDone;
    int yields = kStateStart;
    for (CallInst* stop : stops) {
      ConstantInt* state = builder_.getInt32(is_barrier(stop) ? ++barriers : --yields);
      BasicBlock* before = stop->getParent();
      BasicBlock* after = isolate(*stop);
      after->setName("resume");
      before->getTerminator()->setSuccessor(0, leave);
      IRBuilder<>{before->getTerminator()}.CreateStore(state, frame_);
      stop->eraseFromParent();
      resume->addCase(state, after);
      resumptions_.insert(after);
      suspensions_.push_back(before);
    }
  }

  SmallVector<AllocaInst*> stack_objects() {
    for (CallInst* call : calls_in(function_)) {
      if (call->isLifetimeStartOrEnd()) call->eraseFromParent();
    }
    SmallVector<AllocaInst*> objects;
    for (Instruction& instruction : entry_) {
      auto* object = dyn_cast<AllocaInst>(&instruction);
      if (object != nullptr && !object->hasMetadata(kScratchMetadata)) objects.push_back(object);
    }
    return objects;
  }

  Value* reserve(std::uint64_t bytes, Align alignment) {
    IRBuilder<> builder{entry_.getTerminator()};
    const std::uint64_t offset = alignTo(bytes_, std::min(alignment, Align{kFrameAlignment}));
    bytes_ = offset + bytes;
    Value* place = builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), frame_, offset);
    if (alignment <= kFrameAlignment) return place;
    bytes_ += alignment.value();
    Value* padding = builder.CreateNeg(builder.CreatePtrToInt(place, builder.getInt64Ty()));
    return builder.CreatePtrAdd(place, builder.CreateAnd(padding, alignment.value() - 1));
  }

  void move_to_frame(AllocaInst& object) {
    replace_and_erase(&object, reserve(*object.getAllocationSize(function_.getDataLayout()), object.getAlign()));
  }

  /// Every item has the same addresses then, so pointers between the objects stay right.
  void copy_at_stops(AllocaInst& object) {
    const std::uint64_t bytes = *object.getAllocationSize(function_.getDataLayout());
    Value* place = reserve(bytes, Align{8});
    for (BasicBlock* block : suspensions_)
      IRBuilder<>{block->getTerminator()}.CreateMemCpy(place, {}, &object, {}, bytes);
    for (BasicBlock* block : resumptions_)
      IRBuilder<>{block->getTerminator()}.CreateMemCpy(&object, {}, place, {}, bytes);
  }

  /// Walks back from each use until the definition, or a resumption.
  Crossing trace(Instruction& value) {
    Crossing crossing{&value};
    if (value.getParent() == &entry_) return crossing;
    SmallVector<BasicBlock*> work;
    for (Use& use : value.uses()) {
      auto* user = cast<Instruction>(use.getUser());
      BasicBlock* block = isa<PHINode>(user) ? cast<PHINode>(user)->getIncomingBlock(use) : user->getParent();
      if (block == value.getParent()) continue;
      crossing.uses.push_back(&use);
      work.push_back(block);
    }
    SmallPtrSet<BasicBlock*, 16> seen{value.getParent()};
    while (!work.empty()) {
      BasicBlock* block = work.pop_back_val();
      if (!seen.insert(block).second) continue;
      if (resumptions_.contains(block)) {
        crossing.resumptions.emplace_back(block, nullptr);
      } else {
        append_range(work, predecessors(block));
      }
    }
    return crossing;
  }

  /// A value is stored where it is made, so one that outlives many barriers is stored once.
  void restore(Crossing& crossing) {
    Instruction* value = crossing.value;
    Type* type = value->getType();
    const Align alignment = std::min(function_.getDataLayout().getPrefTypeAlign(type), Align{kFrameAlignment});
    Value* place = nullptr;
    if (int budget = kMaxRepeated; !can_repeat(value, budget)) {
      place = reserve(function_.getDataLayout().getTypeAllocSize(type), alignment);
      builder_.SetInsertPoint(*value->getInsertionPointAfterDef());
      // A mask is stored as one integer, which an idle lane's poison would spoil.
      builder_.CreateAlignedStore(type->isIntOrIntVectorTy(1) ? builder_.CreateFreeze(value) : value, place, alignment);
    }
    for (auto& [block, restored] : crossing.resumptions) {
      builder_.SetInsertPoint(block->getTerminator());
      restored = place != nullptr ? builder_.CreateAlignedLoad(type, place, alignment) : repeat(builder_, value);
    }
  }

  static void rewrite_uses(const Crossing& crossing) {
    SSAUpdater updater;
    updater.Initialize(crossing.value->getType(), crossing.value->getName());
    updater.AddAvailableValue(crossing.value->getParent(), crossing.value);
    for (const auto& [block, restored] : crossing.resumptions) updater.AddAvailableValue(block, restored);
    for (Use* use : crossing.uses) updater.RewriteUse(*use);
  }

  Function& function_;
  BasicBlock& entry_;
  IRBuilder<> builder_;
  Value* frame_ = nullptr;
  std::uint64_t bytes_ = sizeof(std::int32_t);
  SmallSetVector<BasicBlock*, 8> resumptions_;
  SmallVector<BasicBlock*> suspensions_;
};

SmallVector<CallInst*> stops_in(Function& function) {
  SmallVector<CallInst*> stops = calls_in(function);
  erase_if(stops, [](const CallInst* call) { return !is_barrier(call) && callee_name(call) != kYield; });
  return stops;
}

}  // namespace

std::uint64_t split_at_barriers(Function& function, bool keep_variables) {
  if (stops_in(function).empty()) return 0;
  // Nothing here shares work between regions, which would only fill the frame. With LCSSA a loop's result is stored
  // after the loop.
  if (!keep_variables) run_llvm_passes(function, "sroa,instsimplify,simplifycfg,adce,lcssa");
  return Splitter{function, stops_in(function), keep_variables}.frame_bytes();
}

}  // namespace dc::compiler
