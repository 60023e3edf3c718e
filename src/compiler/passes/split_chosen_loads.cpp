#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/ir/kernel_ir.hpp"
#include "compiler/passes/passes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

class ChoiceSplitter {
 public:
  explicit ChoiceSplitter(Function& kernel) : dominators_(kernel) {}

  void run(Function& kernel) const {
    SmallVector<LoadInst*> loads;
    for (Instruction& step : instructions(kernel)) {
      if (auto* load = dyn_cast<LoadInst>(&step); load != nullptr && load->isSimple()) loads.push_back(load);
    }
    for (LoadInst* load : loads) {
      Value* address = load->getPointerOperand();
      if (!isa<SelectInst, PHINode>(address) || !can_load(address, *load, *load, kDeepest)) continue;
      replace_and_erase(load, load_from(address, *load, *load));
    }
  }

 private:
  static constexpr int kDeepest = 4;

  /// Whether nothing writes memory between the phi and `place`.
  static bool follows_closely(const PHINode& phi, const Instruction& place) {
    for (const Instruction* step = &place; (step = step->getPrevNode()) != nullptr;) {
      if (step->mayWriteToMemory() && !step->isLifetimeStartOrEnd() && !isa<NoAliasScopeDeclInst>(step)) return false;
    }
    return phi.getParent() == place.getParent();
  }

  /// Whether `load_from` may read it just before `place`.
  bool can_load(Value* address, const LoadInst& like, const Instruction& place, int depth) const {
    if (auto* choice = dyn_cast<SelectInst>(address)) {
      return depth > 0 && can_load(choice->getTrueValue(), like, place, depth - 1) &&
             can_load(choice->getFalseValue(), like, place, depth - 1);
    }
    if (auto* phi = dyn_cast<PHINode>(address)) {
      return depth > 0 && follows_closely(*phi, place) && all_of(phi->incoming_values(), [&](const Use& each) {
               const BasicBlock* from = phi->getIncomingBlock(each);
               return count(phi->blocks(), from) == 1 && can_load(each, like, *from->getTerminator(), depth - 1);
             });
    }
    return any_of(address->users(), [&](const User* user) {
      const auto* earlier = dyn_cast<Instruction>(user);
      return earlier != nullptr && earlier->getFunction() == place.getFunction() &&
             getLoadStorePointerOperand(earlier) == address &&
             getLoadStoreType(const_cast<Instruction*>(earlier)) == like.getType() &&
             dominators_.dominates(earlier, &place);
    });
  }

  static Value* load_from(Value* address, const LoadInst& like, Instruction& place) {
    IRBuilder<> builder{&place};
    builder.SetCurrentDebugLocation(like.getDebugLoc());
    if (auto* choice = dyn_cast<SelectInst>(address)) {
      Value* chosen = load_from(choice->getTrueValue(), like, place);
      return builder.CreateSelect(choice->getCondition(), chosen, load_from(choice->getFalseValue(), like, place));
    }
    auto* phi = dyn_cast<PHINode>(address);
    if (phi == nullptr) return builder.CreateAlignedLoad(like.getType(), address, like.getAlign());
    PHINode* value = PHINode::Create(like.getType(), phi->getNumIncomingValues(), "", phi->getIterator());
    for (const auto [each, from] : zip(phi->incoming_values(), phi->blocks())) {
      value->addIncoming(load_from(each, like, *from->getTerminator()), from);
    }
    return value;
  }

  const DominatorTree dominators_;
};

}  // namespace

void split_chosen_loads(Function& kernel) { ChoiceSplitter{kernel}.run(kernel); }

}  // namespace dc::compiler
