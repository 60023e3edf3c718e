/// Follows the control plan. Masks and phis travel through stack slots, which LLVM turns back into phis.
#include "compiler/targets/cpu/vectorizer/widen_control.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/MDBuilder.h>

#include "compiler/ir/math.hpp"
#include "compiler/targets/cpu/vectorizer/progression.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

/// Up to this many instructions cost less than asking whether any lane needs them.
constexpr unsigned kMaxUnguarded = 12;

/// A region that is being written.
struct Frame {
  const Region& region;
  const Loop* loop;
  Frame* parent;
  const Step* step_in_parent;
  Value* mask = nullptr;
  BasicBlock* iteration = nullptr;    ///< Where the back edge goes.
  std::vector<BasicBlock*> starts{};  ///< Of each step, and of the end.
  std::vector<Value*> masks{};        ///< Of each step that has been written.
  std::vector<bool> may_be_empty{};   ///< Whether a step's predecessor, or then the step, runs without any lane.
};

class ControlWidener {
 public:
  ControlWidener(Function& kernel, const VectorTarget& target, Function& output)
      : shapes_(kernel, target.layout()), lanes_(shapes_, target, output), builder_(lanes_.builder) {
    for (auto [from, to] : zip_first(kernel.args(), output.args())) lanes_.define(&from, &to);
    // Stack objects come first, where inlining looks for them.
    builder_.SetInsertPoint(lanes_.new_block("slots"));
    for (Instruction& instruction : kernel.getEntryBlock()) {
      if (isa<AllocaInst>(instruction)) widen_instruction(lanes_, instruction);
    }
    Frame frame{shapes_.plan().region(nullptr), nullptr, nullptr, nullptr};
    frame.mask = output.arg_size() > kernel.arg_size() ? static_cast<Value*>(output.getArg(kernel.arg_size()))
                                                       : Constant::getAllOnesValue(lanes_.mask_type());
    write_steps(frame);
    builder_.CreateRet(builder_.getTrue());
  }

 private:
  AllocaInst* slot(const Value* key, Type* type) {
    AllocaInst*& slot = slots_[key];
    if (slot == nullptr) slot = lanes_.new_slot(type, key->getName());
    return slot;
  }

  /// The lanes that have come to a block so far; for a loop's header, those that enter or go round again.
  AllocaInst* mask_slot(const BasicBlock* block) { return slot(block, lanes_.mask_type()); }

  AllocaInst* phi_slot(const PHINode& phi) {
    return slot(&phi, shapes_.of(&phi).is_varying() ? lanes_.wide_type(phi.getType()) : phi.getType());
  }

  Value* load(AllocaInst* slot) { return builder_.CreateLoad(slot->getAllocatedType(), slot); }

  /// Leaves the builder at the region's end.
  void write_steps(Frame& frame) {
    for (const Step& step : frame.region.steps) {
      frame.starts.push_back(lanes_.new_block(step.block->getName()));
      builder_.CreateStore(Constant::getNullValue(lanes_.mask_type()), mask_slot(step.block));
      if (frame.starts.size() == 1) continue;
      for (const PHINode& phi : step.block->phis()) {
        builder_.CreateStore(PoisonValue::get(phi_slot(phi)->getAllocatedType()), phi_slot(phi));
      }
    }
    frame.starts.push_back(lanes_.new_block("end"));
    frame.masks.resize(frame.starts.size());
    frame.may_be_empty.resize(frame.starts.size());
    builder_.CreateBr(frame.starts.front());
    for (unsigned i = 0; i < frame.region.end(); ++i) write_step(frame, i);
    builder_.SetInsertPoint(frame.starts.back());
  }

  void write_step(Frame& frame, unsigned index) {
    const Step& step = frame.region.steps[index];
    builder_.SetInsertPoint(frame.starts[index]);
    Value* mask = frame.mask;
    bool may_be_empty = false;
    if (!step.has_all && step.same_lanes_as) {
      mask = frame.masks[*step.same_lanes_as];
      may_be_empty = frame.may_be_empty[*step.same_lanes_as];
    } else if (!step.has_all) {
      mask = load(mask_slot(step.block));
      may_be_empty = step.may_idle || frame.may_be_empty[index];
    }
    if (may_be_empty && !runs_without_lanes(step)) {
      BasicBlock* run = lanes_.new_block(step.block->getName() + ".run");
      builder_.CreateCondBr(lanes_.any(mask), run, frame.starts[step.skip_to]);
      builder_.SetInsertPoint(run);
      may_be_empty = false;
    }
    frame.masks[index] = mask;
    frame.may_be_empty[index] = may_be_empty;
    if (may_be_empty) {
      for (const auto& [target, next] : step.next) frame.may_be_empty[next] = true;
    }
    if (step.loop != nullptr) {
      write_loop(frame, step, mask);
    } else {
      write_block(frame, step, mask);
    }
  }

  /// Whether the step is cheap, and does no harm, when no lane is there.
  bool runs_without_lanes(const Step& step) const {
    const BasicBlock& block = *step.block;
    if (step.loop != nullptr || block.sizeWithoutDebug() > kMaxUnguarded) return false;
    if (step.next.size() > 1 && !step.diverges) return false;
    const bool harmless = all_of(block, [](const Instruction& each) {
      return isa<PHINode>(each) || each.isTerminator() ||
             (isSafeToSpeculativelyExecute(&each) && !each.mayReadOrWriteMemory() && as_math(&each) == nullptr);
    });
    // A phi that is not blended would lose what another predecessor left in it.
    return harmless && all_of(successors(&block), [&](const BasicBlock* next) {
             return next->phis().empty() || next->getSinglePredecessor() != nullptr ||
                    shapes_.plan().merges_lanes(next) || shapes_.loops().isLoopHeader(next);
           });
  }

  void write_loop(Frame& parent, const Step& step, Value* entering) {
    Frame frame{shapes_.plan().region(step.loop), step.loop, &parent, &step};
    frame.iteration = lanes_.new_block(step.block->getName() + ".iteration");
    builder_.CreateStore(entering, mask_slot(step.block));
    builder_.CreateBr(frame.iteration);
    builder_.SetInsertPoint(frame.iteration);
    frame.mask = frame.region.diverges ? load(mask_slot(step.block)) : entering;
    write_steps(frame);
    if (frame.region.diverges) {
      builder_.CreateCondBr(lanes_.any(load(mask_slot(step.block))), frame.iteration,
                            destination(parent, step, step.next.begin()->first));
    } else {
      builder_.CreateUnreachable();  // Its edges go straight to where they lead.
    }
  }

  /// Where the vector goes when the lanes of `step` have left for `target`.
  static BasicBlock* destination(const Frame& frame, const Step& step, BasicBlock* target) {
    const unsigned next = step.next.at(target);
    if (next < frame.region.end() || frame.loop == nullptr || frame.region.diverges) return frame.starts[next];
    return target == frame.loop->getHeader() ? frame.iteration
                                             : destination(*frame.parent, *frame.step_in_parent, target);
  }

  void write_block(Frame& frame, const Step& step, Value* mask) {
    lanes_.mask = mask;
    for (Instruction& instruction : *step.block) {
      builder_.SetCurrentDebugLocation(instruction.getDebugLoc());
      if (const auto* phi = dyn_cast<PHINode>(&instruction)) {
        lanes_.define(phi, load(phi_slot(*phi)));
      } else if (callee_name(&instruction) == kExpectAll) {
        write_expectation(instruction.getOperand(0));
      } else if (!instruction.isTerminator() && !isa<AllocaInst>(instruction)) {
        widen_instruction(lanes_, instruction);
      }
    }
    const auto* branch = dyn_cast<BranchInst>(step.block->getTerminator());
    if (branch == nullptr || branch->isUnconditional()) {
      return take_edge(frame, step, branch != nullptr ? branch->getSuccessor(0) : nullptr);
    }
    lanes_.target.notes.add(*branch, step.diverges ? Notes::Way::Divergent : Notes::Way::Uniform);
    if (step.diverges) {
      // A select, unlike an `and`, hides what idle lanes hold in the condition.
      Value* condition = lanes_.wide(branch->getCondition());
      pass_lanes(step.block, branch->getSuccessor(0), builder_.CreateLogicalAnd(mask, condition));
      pass_lanes(step.block, branch->getSuccessor(1), builder_.CreateLogicalAnd(mask, builder_.CreateNot(condition)));
      builder_.CreateBr(destination(frame, step, branch->getSuccessor(0)));
      return;
    }
    const std::array<BasicBlock*, 2> edges = {lanes_.new_block("then"), lanes_.new_block("else")};
    builder_.CreateCondBr(lanes_.defined(branch->getCondition()), edges[0], edges[1], const_cast<BranchInst*>(branch));
    for (const auto [i, edge] : enumerate(edges)) {
      builder_.SetInsertPoint(edge);
      take_edge(frame, step, branch->getSuccessor(i));
    }
  }

  void take_edge(const Frame& frame, const Step& step, BasicBlock* target) {
    if (target != nullptr) pass_lanes(step.block, target, lanes_.mask);
    builder_.CreateBr(destination(frame, step, target));
  }

  void pass_lanes(const BasicBlock* from, const BasicBlock* to, Value* lanes) {
    builder_.CreateStore(builder_.CreateOr(lanes, load(mask_slot(to))), mask_slot(to));
    for (const PHINode& phi : to->phis()) {
      Value* incoming = phi.getIncomingValueForBlock(from);
      Value* value = shapes_.of(&phi).is_varying() ? lanes_.wide(incoming) : lanes_.defined(incoming);
      if (shapes_.plan().merges_lanes(to)) value = lanes_.blend(lanes, value, load(phi_slot(phi)));
      builder_.CreateStore(value, phi_slot(phi));
    }
  }

  void write_expectation(Value* condition) {
    Value* holds = builder_.CreateFreeze(Progression{lanes_}.true_in_all_lanes(condition));
    BasicBlock* go_on = lanes_.new_block("expected");
    BasicBlock* give_up = lanes_.new_block("unexpected");
    builder_.CreateCondBr(holds, go_on, give_up, MDBuilder{builder_.getContext()}.createBranchWeights(31, 1));
    builder_.SetInsertPoint(give_up);
    builder_.CreateRet(builder_.getFalse());
    builder_.SetInsertPoint(go_on);
  }

  Shapes shapes_;
  Lanes lanes_;
  IRBuilder<>& builder_;
  DenseMap<const Value*, AllocaInst*> slots_;
};

}  // namespace

Function* widen_kernel(Function& kernel, const VectorTarget& target, bool masked) {
  Type* truth = Type::getInt1Ty(kernel.getContext());
  SmallVector<Type*> parameters{kernel.getFunctionType()->params()};
  if (masked) parameters.push_back(FixedVectorType::get(truth, target.width));
  Function* output = Function::Create(FunctionType::get(truth, parameters, false), GlobalValue::InternalLinkage,
                                      masked ? "masked" : "full", kernel.getParent());
  output->setAttributes(kernel.getAttributes());
  const ControlWidener widener{kernel, target, *output};
  return output;
}

}  // namespace dc::compiler
