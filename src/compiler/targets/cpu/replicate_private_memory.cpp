#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include "compiler/ir/kernel_ir.hpp"
#include "compiler/targets/cpu/cpu_passes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

struct Uses {
  SmallVector<Instruction*> addresses;  ///< Computed from the object's own.
  SmallVector<Instruction*> accesses;   ///< Loads and stores.
  bool escapes = false;                 ///< Something else may reach the object, or an access may reach something else.
};

bool is_plain_access(const Instruction& user, const Use& use) {
  const auto* store = dyn_cast<StoreInst>(&user);
  if (!isa<LoadInst>(user) && (store == nullptr || use.getOperandNo() != StoreInst::getPointerOperandIndex())) {
    return false;
  }
  Type* type = store != nullptr ? store->getValueOperand()->getType() : user.getType();
  const bool is_scalar = type->isIntOrPtrTy() || type->isFloatingPointTy();
  return is_scalar && !user.isAtomic() && user.getDataLayout().typeSizeEqualsStoreSize(type);
}

Uses find_uses(AllocaInst& object) {
  Uses uses;
  SmallPtrSet<Value*, 16> derived{&object};
  SmallVector<Instruction*> work{&object};
  while (!work.empty()) {
    for (const Use& use : work.pop_back_val()->uses()) {
      auto* user = cast<Instruction>(use.getUser());
      if (isa<GetElementPtrInst, PHINode, SelectInst, FreezeInst>(user)) {
        if (!derived.insert(user).second) continue;
        work.push_back(user);
        uses.addresses.push_back(user);
      } else if (is_plain_access(*user, use)) {
        uses.accesses.push_back(user);
      } else if (!isa<ICmpInst, PtrToIntInst>(user)) {
        uses.escapes = true;
      } else if (isa<PtrToIntInst>(user)) {
        // A difference of two addresses is an index; any other integer could be turned back into an address.
        uses.escapes |= any_of(user->users(), [](const User* next) {
          const auto* difference = dyn_cast<BinaryOperator>(next);
          return difference == nullptr || difference->getOpcode() != Instruction::Sub ||
                 !all_of(difference->operands(), IsaPred<PtrToIntInst>);
        });
      }
    }
  }
  for (const Instruction* address : uses.addresses) {
    uses.escapes |= any_of(address->operands(), [&](Value* operand) {
      return operand->getType()->isPointerTy() && !derived.contains(operand) && !isa<UndefValue>(operand);
    });
  }
  return uses;
}

/// Word `i` of lane `l` lives at word `i * width + l`. The kernel keeps computing addresses as if there were one copy,
/// and each access translates its own.
void interleave(AllocaInst& object, const Uses& uses, unsigned width, Value* lane) {
  const DataLayout& layout = object.getDataLayout();
  std::uint64_t word = 8;
  for (Instruction* access : uses.accesses) {
    word = MinAlign(MinAlign(word, getLoadStoreAlignment(access).value()),
                    layout.getTypeStoreSize(getLoadStoreType(access)));
  }
  for (Instruction* access : uses.accesses) {
    IRBuilder<> builder{access};
    Type* type = getLoadStoreType(access);
    const std::uint64_t words = layout.getTypeStoreSize(type) / word;
    Value* offset = builder.CreatePtrDiff(builder.getInt8Ty(), getLoadStorePointerOperand(access), &object);
    Value* start = builder.CreateAdd(builder.CreateMul(offset, builder.getInt64(width)),
                                     builder.CreateMul(lane, builder.getInt64(word)));
    const auto address = [&](std::uint64_t i) {
      return builder.CreateConstGEP1_64(builder.getInt8Ty(), builder.CreatePtrAdd(&object, start), i * word * width);
    };
    Type* whole = words == 1 ? type : builder.getIntNTy(words * word * 8);
    Type* part = words == 1 ? type : builder.getIntNTy(word * 8);
    if (auto* store = dyn_cast<StoreInst>(access)) {
      Value* bits = builder.CreateBitOrPointerCast(store->getValueOperand(), whole);
      for (std::uint64_t i = 0; i < words; ++i) {
        Value* piece = words == 1 ? bits : builder.CreateTrunc(builder.CreateLShr(bits, i * word * 8), part);
        builder.CreateAlignedStore(piece, address(i), Align{word});
      }
      store->eraseFromParent();
      continue;
    }
    Value* bits = builder.CreateZExtOrBitCast(builder.CreateAlignedLoad(part, address(0), Align{word}), whole);
    for (std::uint64_t i = 1; i < words; ++i) {
      Value* piece = builder.CreateZExt(builder.CreateAlignedLoad(part, address(i), Align{word}), whole);
      bits = builder.CreateOr(bits, builder.CreateShl(piece, i * word * 8));
    }
    replace_and_erase(access, builder.CreateBitOrPointerCast(bits, type));
  }
}

}  // namespace

void replicate_private_memory(Function& kernel, unsigned width) {
  for (CallInst* call : calls_in(kernel)) {
    if (call->isLifetimeStartOrEnd()) call->eraseFromParent();
  }
  SmallVector<AllocaInst*> objects;
  for (Instruction& instruction : kernel.getEntryBlock()) {
    if (auto* object = dyn_cast<AllocaInst>(&instruction)) objects.push_back(object);
  }
  if (objects.empty()) return;
  BasicBlock& entry = kernel.getEntryBlock();
  for (AllocaInst* object : reverse(objects)) object->moveBefore(entry, entry.begin());
  IRBuilder<> builder{objects.back()->getNextNode()};
  Value* lane = builder.CreateCall(declare_pure(*kernel.getParent(), kLane, builder.getInt64Ty(), {}));

  for (AllocaInst* object : objects) {
    const std::uint64_t size = alignTo(*object->getAllocationSize(kernel.getDataLayout()), object->getAlign());
    if (const Uses uses = find_uses(*object); !uses.escapes) {
      interleave(*object, uses, width, lane);
    } else {
      builder.SetInsertPoint(cast<Instruction>(lane)->getNextNode());
      Value* own = builder.CreatePtrAdd(object, builder.CreateMul(lane, builder.getInt64(size)));
      object->replaceUsesWithIf(own, [&](const Use& use) { return use.getUser() != own; });
    }
    object->setAllocatedType(ArrayType::get(builder.getInt8Ty(), alignTo(size, 8) * width));
    object->setOperand(0, builder.getInt32(1));
    object->setAlignment(std::max(object->getAlign(), Align{64}));
  }
}

}  // namespace dc::compiler
