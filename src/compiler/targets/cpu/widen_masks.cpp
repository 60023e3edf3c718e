#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/passes/passes.hpp"
#include "compiler/targets/cpu/cpu_passes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

bool is_mask(const Value* value) { return value->getType()->isVectorTy() && value->getType()->isIntOrIntVectorTy(1); }

/// Works as well on lanes of all ones and all zeros as on bits.
bool is_logic(const Instruction& instruction) {
  return is_mask(&instruction) && (instruction.isBitwiseLogicOp() || isa<PHINode, SelectInst, FreezeInst>(instruction));
}

class MaskWidener {
 public:
  void run(Function& function) {
    SmallVector<Use*> uses;
    for (Instruction& user : instructions(function)) {
      if (is_logic(user)) continue;
      for (Use& use : user.operands()) {
        const auto* mask = dyn_cast<Instruction>(use.get());
        if (mask != nullptr && is_mask(mask) && (is_logic(*mask) || mask->getParent() != user.getParent())) {
          uses.push_back(&use);
        }
      }
    }
    for (Use* use : uses) {
      auto* user = cast<Instruction>(use->getUser());
      Value* wide = widen(use->get());
      IRBuilder<> builder{isa<PHINode>(user) ? cast<PHINode>(user)->getIncomingBlock(*use)->getTerminator() : user};
      use->set(builder.CreateIsNeg(wide));
    }
    while (!phis_.empty()) {
      PHINode* phi = phis_.pop_back_val();
      for (const Use& incoming : phi->incoming_values()) {
        Value* wide = widen(incoming);
        cast<PHINode>(wide_[phi])->addIncoming(wide, phi->getIncomingBlock(incoming));
      }
    }
  }

 private:
  Value* widen(Value* mask) {
    if (Value* known = wide_.lookup(mask)) return known;
    Value* wide = make_wide(mask);
    return wide_[mask] = wide;
  }

  Value* make_wide(Value* mask) {
    using namespace PatternMatch;
    Type* type = mask->getType()->getWithNewBitWidth(32);
    IRBuilder<> builder{mask->getContext()};
    auto* instruction = dyn_cast<Instruction>(mask);
    if (instruction == nullptr) return builder.CreateSExt(mask, type);
    if (auto* phi = dyn_cast<PHINode>(mask)) {
      phis_.push_back(phi);
      return PHINode::Create(type, phi->getNumIncomingValues(), phi->getName(), phi->getIterator());
    }
    builder.SetInsertPoint(instruction->getNextNode());
    if (!is_logic(*instruction)) return builder.CreateSExt(mask, type);

    // No optimiser runs after this, so a poisoned lane is merely a lane of some value.
    Value* a = nullptr;
    Value* b = nullptr;
    if (isa<FreezeInst>(mask)) return widen(instruction->getOperand(0));
    const auto combine = [&](Instruction::BinaryOps operation) {
      Value* left = widen(a);
      return builder.CreateBinOp(operation, left, widen(b));
    };
    if (match(mask, m_LogicalAnd(m_Value(a), m_Value(b)))) return combine(Instruction::And);
    if (match(mask, m_LogicalOr(m_Value(a), m_Value(b)))) return combine(Instruction::Or);
    if (match(mask, m_Xor(m_Value(a), m_Value(b)))) return combine(Instruction::Xor);
    Value* condition = instruction->getOperand(0);
    if (is_mask(condition)) condition = builder.CreateIsNeg(widen(condition));
    a = widen(instruction->getOperand(1));
    return builder.CreateSelect(condition, a, widen(instruction->getOperand(2)));
  }

  DenseMap<Value*, Value*> wide_;
  SmallVector<PHINode*> phis_;
};

}  // namespace

void widen_masks(Function& entry) {
  MaskWidener{}.run(entry);
  run_llvm_passes(entry, "adce");
}

}  // namespace dc::compiler
