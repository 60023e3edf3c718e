/// A locked update of a counter that all threads share costs tens of nanoseconds. Where nothing in the launch can tell
/// when it happens, a thread gathers its updates in a small table, and applies them when its box is done.
#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "compiler/targets/cpu/cpu_passes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

constexpr unsigned kSlots = 1024;

SyncScope::ID deferred_scope(LLVMContext& context) { return context.getOrInsertSyncScopeID("deferred"); }

bool is_blind_update(const Instruction& instruction) {
  using enum AtomicRMWInst::BinOp;
  const auto* update = dyn_cast<AtomicRMWInst>(&instruction);
  return update != nullptr && update->use_empty() && !update->isVolatile() &&
         update->getSyncScopeID() == SyncScope::System && update->getOrdering() == AtomicOrdering::Monotonic &&
         update->getType()->getScalarSizeInBits() <= 64 &&
         is_contained({Add, And, Or, Xor, Min, Max, UMin, UMax}, update->getOperation());
}

bool commute(const AtomicRMWInst& update, const Instruction& other) {
  return is_blind_update(other) && other.getType() == update.getType() &&
         cast<AtomicRMWInst>(other).getOperation() == update.getOperation();
}

/// Whether it could read or write a buffer, or let another item do so in a known order.
bool may_touch_buffers(const Instruction& instruction) {
  if (!instruction.mayReadOrWriteMemory()) return false;
  if (const auto* call = dyn_cast<CallInst>(&instruction)) {
    return !call->onlyAccessesInaccessibleMemory() && !call->isLifetimeStartOrEnd();
  }
  const Value* address = instruction.isAtomic() ? nullptr : getLoadStorePointerOperand(&instruction);
  const Value* object = address != nullptr ? getUnderlyingObject(address) : nullptr;
  const auto* argument = dyn_cast_or_null<Argument>(object);
  return !isa_and_nonnull<AllocaInst, GlobalVariable>(object) &&
         !(argument != nullptr && argument->hasAttribute(Attribute::ReadOnly));
}

/// Spans may overlap, so any later access could be to the same place.
bool is_last_access(const AtomicRMWInst& update) {
  const auto could_tell = [&](const Instruction& later) { return may_touch_buffers(later) && !commute(update, later); };
  const BasicBlock* block = update.getParent();
  if (any_of(make_range(update.getIterator(), block->end()), could_tell)) return false;
  return none_of(successors(block), [&](const BasicBlock* next) {
    return any_of(depth_first(next), [&](const BasicBlock* later) { return any_of(*later, could_tell); });
  });
}

/// Direct-mapped, with a list of the slots in use.
class Table {
 public:
  Table(Function& entry, const AtomicRMWInst& like)
      : module_(*entry.getParent()),
        builder_(entry.getContext()),
        operation_(like.getOperation()),
        type_(like.getType()) {
    layout_ = StructType::get(ArrayType::get(builder_.getPtrTy(), kSlots), ArrayType::get(type_, kSlots),
                              ArrayType::get(builder_.getInt64Ty(), kSlots), builder_.getInt64Ty());
    evict_ = define_evict();
    Function* flush = define_flush();
    builder_.SetInsertPoint(&entry.getEntryBlock().front());
    table_ = builder_.CreateAlloca(layout_);
    builder_.SetInsertPointPastAllocas(&entry);
    builder_.CreateMemSet(table_, builder_.getInt8(0), kSlots * sizeof(void*), Align{8});
    builder_.CreateStore(builder_.getInt64(0), count(table_));
    for (BasicBlock& block : entry) {
      if (isa<ReturnInst>(block.getTerminator())) IRBuilder<>{block.getTerminator()}.CreateCall(flush, {table_});
    }
  }

  void defer(AtomicRMWInst& update) {
    builder_.SetInsertPoint(&update);
    Value* address = update.getPointerOperand();
    Value* element = builder_.CreateLShr(builder_.CreatePtrToInt(address, builder_.getInt64Ty()),
                                         Log2_32(type_->getScalarSizeInBits() / 8));
    Value* slot = builder_.CreateAnd(element, kSlots - 1);
    Value* is_there = builder_.CreateICmpEQ(load(kAddresses, table_, slot), address);
    Instruction* hit = nullptr;
    Instruction* miss = nullptr;
    SplitBlockAndInsertIfThenElse(is_there, &update, &hit, &miss,
                                  MDBuilder{builder_.getContext()}.createBranchWeights(31, 1));
    builder_.SetInsertPoint(hit);
    builder_.CreateStore(
        buildAtomicRMWValue(operation_, builder_, load(kOperands, table_, slot), update.getValOperand()),
        at(kOperands, table_, slot));
    builder_.SetInsertPoint(miss);
    builder_.CreateCall(evict_, {table_, slot, address, update.getValOperand()});
    replace_and_erase(&update, PoisonValue::get(type_));
  }

 private:
  enum Column : std::uint8_t { kAddresses, kOperands, kUsed, kCount };

  Value* at(Column column, Value* table, Value* slot) {
    return builder_.CreateInBoundsGEP(layout_, table, {builder_.getInt32(0), builder_.getInt32(column), slot});
  }
  Value* load(Column column, Value* table, Value* slot) {
    return builder_.CreateLoad(layout_->getElementType(column)->getArrayElementType(), at(column, table, slot));
  }
  Value* count(Value* table) { return builder_.CreateStructGEP(layout_, table, kCount); }

  void apply(Value* table, Value* slot) {
    Value* address = load(kAddresses, table, slot);
    builder_.CreateAtomicRMW(operation_, address, load(kOperands, table, slot), {}, AtomicOrdering::Monotonic);
  }

  /// Leaves the builder before the new function's return.
  Function* define(StringRef name, ArrayRef<Type*> parameters) {
    Function* function = Function::Create(FunctionType::get(builder_.getVoidTy(), parameters, false),
                                          GlobalValue::InternalLinkage, name, module_);
    function->setDoesNotThrow();
    builder_.SetInsertPoint(
        ReturnInst::Create(module_.getContext(), BasicBlock::Create(module_.getContext(), "", function)));
    return function;
  }

  /// `void (ptr table, i64 slot, ptr address, T operand)`
  Function* define_evict() {
    Function* evict =
        define("dc_evict_update", {builder_.getPtrTy(), builder_.getInt64Ty(), builder_.getPtrTy(), type_});
    Value* table = evict->getArg(0);
    Value* slot = evict->getArg(1);
    Instruction* end = &*builder_.GetInsertPoint();
    Instruction* empty = nullptr;
    Instruction* taken = nullptr;
    SplitBlockAndInsertIfThenElse(builder_.CreateIsNull(load(kAddresses, table, slot)), end, &empty, &taken);
    builder_.SetInsertPoint(empty);
    Value* used = builder_.CreateLoad(builder_.getInt64Ty(), count(table));
    builder_.CreateStore(slot, at(kUsed, table, used));
    builder_.CreateStore(builder_.CreateAdd(used, builder_.getInt64(1)), count(table));
    builder_.SetInsertPoint(taken);
    apply(table, slot);
    builder_.SetInsertPoint(end);
    builder_.CreateStore(evict->getArg(2), at(kAddresses, table, slot));
    builder_.CreateStore(evict->getArg(3), at(kOperands, table, slot));
    return evict;
  }

  /// `void (ptr table)`
  Function* define_flush() {
    Function* flush = define("dc_flush_updates", {builder_.getPtrTy()});
    Value* table = flush->getArg(0);
    Value* used = builder_.CreateLoad(builder_.getInt64Ty(), count(table));
    Instruction* any = SplitBlockAndInsertIfThen(builder_.CreateIsNotNull(used), &*builder_.GetInsertPoint(), false);
    const auto [body, index] = SplitBlockAndInsertSimpleForLoop(used, any);
    builder_.SetInsertPoint(body);
    apply(table, load(kUsed, table, index));
    return flush;
  }

  Module& module_;
  IRBuilder<> builder_;
  AtomicRMWInst::BinOp operation_;
  Type* type_;
  StructType* layout_;
  Function* evict_;
  Value* table_;
};

}  // namespace

void defer_atomics(Function& kernel) {
  // An item that looks at an atomic could be waiting for the update.
  const auto looks = [](const Instruction& each) {
    return (each.isAtomic() || each.isVolatile()) && !each.use_empty() &&
           getAtomicSyncScopeID(&each) != SyncScope::SingleThread;
  };
  if (any_of(instructions(kernel), looks)) return;
  SmallVector<AtomicRMWInst*> updates;
  for (Instruction& each : instructions(kernel)) {
    if (!is_blind_update(each) || !is_last_access(cast<AtomicRMWInst>(each))) continue;
    if (updates.empty() || commute(*updates.front(), each)) updates.push_back(cast<AtomicRMWInst>(&each));
  }
  for (AtomicRMWInst* update : updates) update->setSyncScopeID(deferred_scope(kernel.getContext()));
}

void lower_deferred_atomics(Function& entry) {
  SmallVector<AtomicRMWInst*> updates;
  for (Instruction& each : instructions(entry)) {
    if (getAtomicSyncScopeID(&each) == deferred_scope(entry.getContext()))
      updates.push_back(cast<AtomicRMWInst>(&each));
  }
  if (updates.empty()) return;
  Table table{entry, *updates.front()};
  for (AtomicRMWInst* update : updates) table.defer(*update);
}

}  // namespace dc::compiler
