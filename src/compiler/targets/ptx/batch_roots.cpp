/// A correctly rounded root or reciprocal is an estimate and one step of Newton's method, with a branch to other code
/// for arguments at the ends of the range. The driver writes that branch for each. It costs as much as the arithmetic,
/// and keeps the instructions of different items from overlapping.
#include "compiler/targets/ptx/batch_roots.hpp"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/ir/kernel_ir.hpp"
#include "compiler/passes/passes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

struct Rounded {
  Instruction* result;
  bool takes_root;
  bool inverts;

  Value* argument() const {
    Value* operand = result->getOperand(inverts ? 1 : 0);
    return takes_root && inverts ? cast<Instruction>(operand)->getOperand(0) : operand;
  }
};

std::optional<Rounded> as_rounded(Instruction& each) {
  using namespace PatternMatch;
  if (!each.getType()->isFloatTy()) return std::nullopt;
  const auto reciprocal = [](auto of) { return m_FDiv(m_FPOne(), of); };
  if (match(&each, reciprocal(m_OneUse(m_Sqrt(m_Value()))))) return Rounded{&each, true, true};
  if (match(&each, reciprocal(m_Value()))) return Rounded{&each, false, true};
  if (!match(&each, m_Sqrt(m_Value())) || (each.hasOneUse() && match(each.user_back(), reciprocal(m_Value())))) {
    return std::nullopt;
  }
  return Rounded{&each, true, false};
}

class BatchWriter {
 public:
  explicit BatchWriter(Instruction* place) : builder_(place) {}

  void write(ArrayRef<Rounded> batch) {
    // From 2^-101 up to the largest float; and magnitudes from 2^-126 up to 2^126.
    const bool takes_root = batch.front().takes_root;
    const std::uint32_t least = takes_root ? 0x0D000000 : 0x00800000;
    const std::uint32_t most = takes_root ? 0x7F7FFFFF : 0x7E7FFFFF;
    Value* furthest = nullptr;
    for (const Rounded& each : batch) {
      Value* bits = builder_.CreateBitCast(builder_.CreateFreeze(each.argument()), builder_.getInt32Ty());
      bits = builder_.CreateSub(takes_root ? bits : builder_.CreateAnd(bits, 0x7FFFFFFF), builder_.getInt32(least));
      furthest = furthest != nullptr ? builder_.CreateBinaryIntrinsic(Intrinsic::umax, furthest, bits) : bits;
    }
    SmallVector<Value*> quick;
    for (const Rounded& each : batch) {
      Value* value = takes_root ? root(each.argument()) : each.argument();
      quick.push_back(each.inverts ? reciprocal(value) : value);
    }
    BasicBlock* usual = builder_.GetInsertBlock();
    Value* is_unusual = builder_.CreateICmpUGT(furthest, builder_.getInt32(most - least));
    Instruction* unusual = SplitBlockAndInsertIfThen(is_unusual, batch.front().result, false,
                                                     MDBuilder{builder_.getContext()}.createUnlikelyBranchWeights());
    builder_.SetInsertPoint(unusual);
    for (const auto [each, value] : zip(batch, quick)) {
      PHINode* merged = PHINode::Create(value->getType(), 2, "", unusual->getSuccessor(0)->begin());
      merged->addIncoming(value, usual);
      Value* exact = takes_root ? by_driver("sqrt", each.argument()) : each.argument();
      merged->addIncoming(each.inverts ? by_driver("rcp", exact) : exact, unusual->getParent());
      each.result->replaceAllUsesWith(merged);
    }
    for (const Rounded& each : batch) RecursivelyDeleteTriviallyDeadInstructions(each.result);
  }

 private:
  Value* fma(Value* a, Value* b, Value* c) {
    return builder_.CreateIntrinsic(Intrinsic::fma, {a->getType()}, {a, b, c});
  }

  Value* root(Value* x) {
    Value* estimate = builder_.CreateIntrinsic(Intrinsic::nvvm_rsqrt_approx_ftz_f, {}, {x});
    Value* guess = builder_.CreateFMul(x, estimate);
    Value* half = builder_.CreateFMul(estimate, ConstantFP::get(x->getType(), 0.5));
    return fma(fma(builder_.CreateFNeg(guess), guess, x), half, guess);
  }

  Value* reciprocal(Value* x) {
    Value* guess = builder_.CreateIntrinsic(Intrinsic::nvvm_rcp_approx_ftz_f, {}, {x});
    return fma(guess, fma(builder_.CreateFNeg(x), guess, ConstantFP::get(x->getType(), 1)), guess);
  }

  /// As an instruction that LLVM leaves on its side of the branch.
  Value* by_driver(const std::string& name, Value* x) {
    auto* type = FunctionType::get(x->getType(), {x->getType()}, false);
    return builder_.CreateCall(InlineAsm::get(type, name + ".rn.f32 $0, $1;", "=f,f", true), {x});
  }

  IRBuilder<> builder_;
};

}  // namespace

void batch_roots(Function& entry, TargetMachine& machine) {
  constexpr std::size_t kLongestBatch = 16;
  std::vector<SmallVector<Rounded>> batches;
  for (Instruction& instruction : instructions(entry)) {
    const std::optional<Rounded> each = as_rounded(instruction);
    if (!each) continue;
    const auto joins = [&](ArrayRef<Rounded> batch) {
      const Rounded& first = batch.front();
      const auto* argument = dyn_cast<Instruction>(each->argument());
      const bool is_ready = argument == nullptr || argument->getParent() != instruction.getParent() ||
                            (first.result->getParent() == argument->getParent() && argument->comesBefore(first.result));
      return first.takes_root == each->takes_root && first.inverts == each->inverts && is_ready &&
             first.result->getParent() == instruction.getParent() && batch.size() < kLongestBatch;
    };
    if (batches.empty() || !joins(batches.back())) batches.emplace_back();
    batches.back().push_back(*each);
  }
  erase_if(batches,
           [](ArrayRef<Rounded> batch) { return batch.size() == 1 && !(batch[0].takes_root && batch[0].inverts); });
  // Accesses are joined only within a block.
  if (!batches.empty()) run_llvm_passes(entry, "load-store-vectorizer", &machine);
  for (const SmallVector<Rounded>& batch : batches) BatchWriter{batch.front().result}.write(batch);
}

}  // namespace dc::compiler
