#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/compile_error.hpp"
#include "compiler/ir/flow.hpp"
#include "compiler/ir/group_ops.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/variants/variant_passes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

/// `i64 (i32 axis)`: an item's place among those of its thread.
constexpr StringLiteral kOwnItem = "dc.own_item";

/// Replaces each global and local id by what `change` makes of it.
void change_ids(Function& kernel, function_ref<Value*(IRBuilder<>&, Value*, PositionQuery)> change) {
  for (CallInst* call : calls_in(kernel)) {
    const std::optional<PositionQuery> query = as_position(call);
    if (!query || query->position > Position::LocalId) continue;
    IRBuilder<> builder{call};
    replace_and_erase(call, change(builder, emit_position(builder, query->position, query->axis), *query));
  }
}

/// Whether an item may just as well run twice, even in two threads at once.
bool is_idempotent(const KernelFunction& kernel) {
  const auto is_plain = [](const Instruction& each) {
    return !each.isAtomic() && (!isa<CallInst>(each) || cast<CallInst>(each).getCalledFunction()->isDeclaration());
  };
  return !sees_groups(*kernel.function) && all_of(instructions(*kernel.function), is_plain) &&
         all_of(kernel.signature->parameters, [&](const Parameter& parameter) {
           return !parameter.is_output() || is_write_only(*kernel.function->getArg(parameter.binding));
         });
}

bool has_loop(Function& kernel) { return !LoopInfo{DominatorTree{kernel}}.empty(); }

class Coarsener {
 public:
  Coarsener(const KernelFunction& kernel, const bundle::Variant& variant)
      : kernel_(*kernel.function), items_(variant.tuning.items), builder_(kernel_.getContext()) {
    const bool may_step_back = has_loop(kernel_) && is_idempotent(kernel);
    for (unsigned axis = 0; axis < 3; ++axis) {
      grid_[axis] = variant.assumptions[bundle::fact::kGrid + axis];
      if (kernel.signature->needs_whole_groups || grid_[axis].is_multiple_of(items_[axis])) continue;
      ends_[axis] =
          may_step_back && grid_[axis].is_exact() && grid_[axis].value > items_[axis] ? End::StepsBack : End::Short;
    }
  }

  void run() {
    bound_ids(kernel_, {}, {});
    ValueToValueMapTy map;
    Function* one_item = CloneFunction(&kernel_, map);
    if (!has_barrier(kernel_)) {
      const auto side = [&](unsigned axis) { return grid_[axis].is_exact() ? grid_[axis].value : 0; };
      // For a single item, a second copy of the code has to save more than a test of the boundary.
      constexpr std::size_t kWorthACopy = 8;
      fold_margins(kernel_, {side(0), side(1), side(2)}, items_ == bundle::Tuning{}.items ? kWorthACopy : 1);
      run_llvm_passes(kernel_, "instsimplify,simplifycfg");
      expect_interior(kernel_, {items_[0] > 1, items_[1] > 1, items_[2] > 1}, {side(0) / 2, side(1) / 2, side(2) / 2});
    }
    // The last axis to be jammed has its items' instructions next to each other, as their addresses are.
    for (const unsigned axis : {2, 1, 0}) jam(kernel_, {axis, items_[axis], ends_[axis] != End::StepsBack});
    add_edge(*one_item);
    one_item->eraseFromParent();
    change_ids(kernel_, [&](IRBuilder<>& builder, Value* thread, PositionQuery query) {
      const unsigned axis = query.axis;
      Value* first = builder.CreateShl(thread, Log2_32(items_[axis]), "", true, true);
      if (ends_[axis] != End::StepsBack) return first;
      return builder.CreateBinaryIntrinsic(Intrinsic::umin, first, builder.getInt64(grid_[axis].value - items_[axis]));
    });
  }

 private:
  /// Of the last thread along an axis.
  enum class End : std::uint8_t {
    Full,
    Short,      ///< It may have fewer items.
    StepsBack,  ///< It also takes items of the one before. One by one, its own would outlast all other threads.
  };

  Value* items_left(unsigned axis) {
    Value* size = grid_[axis].is_exact() ? builder_.getInt64(grid_[axis].value)
                                         : emit_position(builder_, Position::GridSize, axis);
    return builder_.CreateSub(size, emit_position(builder_, Position::GlobalId, axis));
  }

  /// Lets a thread that has not all its items in the interior run them one by one.
  void add_edge(Function& one_item) {
    SmallVector<CallInst*> tests = calls_in(kernel_);
    erase_if(tests, [](const CallInst* call) { return callee_name(call) != kInterior; });
    if (tests.empty() && !is_contained(ends_, End::Short)) return;
    // Nothing with an effect comes before the last test.
    const DominatorTree dominators{kernel_};
    sort(tests, [&](const CallInst* a, const CallInst* b) { return dominators.dominates(a, b); });
    BasicBlock* start =
        tests.empty() ? split_after_stack_objects(kernel_)->getSinglePredecessor() : tests.back()->getParent();
    BasicBlock* interior = start->splitBasicBlock(tests.empty() ? start->getTerminator() : tests.back(), "interior");
    start->getTerminator()->eraseFromParent();
    builder_.SetInsertPoint(start);
    if (DISubprogram* scope = kernel_.getSubprogram()) {
      builder_.SetCurrentDebugLocation(DILocation::get(kernel_.getContext(), 0, 0, scope));
    }
    SmallVector<Value*> truths;
    for (CallInst* test : tests) {
      truths.push_back(test->getArgOperand(0));
      test->eraseFromParent();
    }
    for (unsigned axis = 0; axis < 3; ++axis) {
      if (ends_[axis] != End::Short) continue;
      truths.push_back(builder_.CreateICmpSGE(items_left(axis), builder_.getInt64(items_[axis])));
    }
    BasicBlock* edge = BasicBlock::Create(kernel_.getContext(), "edge", &kernel_);
    builder_.CreateCondBr(builder_.CreateAnd(truths), interior, edge,
                          MDBuilder{kernel_.getContext()}.createLikelyBranchWeights());
    builder_.SetInsertPoint(edge);
    run_one_by_one(one_item);
  }

  void run_one_by_one(Function& one_item) {
    Function* own_item = declare_pure(*kernel_.getParent(), kOwnItem, builder_.getInt64Ty(), {builder_.getInt32Ty()});
    change_ids(one_item, [&](IRBuilder<>& builder, Value* first, PositionQuery query) {
      return builder.CreateAdd(first, builder.CreateCall(own_item, {builder.getInt32(query.axis)}), "", true, true);
    });
    std::array<Value*, 3> own{};
    CallInst* call = for_each_item(2, own, one_item);
    builder_.CreateRetVoid();
    InlineFunctionInfo info;
    if (!InlineFunction(*call, info).isSuccess()) throw CompileError("internal fault: cannot inline an item");
    for (CallInst* query : calls_in(kernel_)) {
      if (query->getCalledFunction() != own_item) continue;
      replace_and_erase(query, own[cast<ConstantInt>(query->getArgOperand(0))->getZExtValue()]);
    }
  }

  CallInst* for_each_item(int axis, std::array<Value*, 3>& own, Function& one_item) {
    if (axis < 0) return builder_.CreateCall(&one_item, SmallVector<Value*>{make_pointer_range(kernel_.args())});
    own[axis] = builder_.getInt64(0);
    if (items_[axis] == 1) return for_each_item(axis - 1, own, one_item);
    Value* count = builder_.getInt64(items_[axis]);
    if (ends_[axis] == End::Short) count = builder_.CreateBinaryIntrinsic(Intrinsic::smin, count, items_left(axis));
    LLVMContext& context = kernel_.getContext();
    BasicBlock* before = builder_.GetInsertBlock();
    BasicBlock* head = BasicBlock::Create(context, "item", &kernel_);
    builder_.CreateBr(head);
    builder_.SetInsertPoint(head);
    PHINode* index = builder_.CreatePHI(builder_.getInt64Ty(), 2, "item");
    index->addIncoming(std::exchange(own[axis], index), before);
    CallInst* call = for_each_item(axis - 1, own, one_item);
    Value* next = builder_.CreateAdd(index, builder_.getInt64(1), "", true, true);
    index->addIncoming(next, builder_.GetInsertBlock());
    BasicBlock* after = BasicBlock::Create(context, "items.done", &kernel_);
    MDNode* rolled = MDNode::getDistinct(
        context, {nullptr, MDNode::get(context, MDString::get(context, "llvm.loop.unroll.disable"))});
    rolled->replaceOperandWith(0, rolled);
    builder_.CreateCondBr(builder_.CreateICmpSLT(next, count), head, after)->setMetadata(LLVMContext::MD_loop, rolled);
    builder_.SetInsertPoint(after);
    return call;
  }

  Function& kernel_;
  std::array<std::uint32_t, 3> items_;
  std::array<bundle::Bits, 3> grid_;
  std::array<End, 3> ends_{};
  IRBuilder<> builder_;
};

}  // namespace

bool sees_groups(Function& kernel) {
  return uses_shared_memory(kernel) ||
         any_of(calls_in(kernel),
                [](const CallInst* call) {
                  const std::optional<PositionQuery> query = as_position(call);
                  if (query) return query->position != Position::GlobalId && query->position != Position::GridSize;
                  return is_group_call(*call) || call->isInlineAsm();
                }) ||
         any_of(instructions(kernel), [](const Instruction& each) { return each.isAtomic() && has_group_scope(each); });
}

bool can_coarsen(Function& kernel) {
  const LoopInfo loops{DominatorTree{kernel}};
  return !has_subgroup_op(kernel) && none_of(instructions(kernel), [&](const Instruction& each) {
    if (const auto* call = dyn_cast<CallInst>(&each); call != nullptr && call->isInlineAsm()) return true;
    const auto* update = dyn_cast<AtomicRMWInst>(&each);
    if (update == nullptr || each.isVolatile()) return each.isAtomic() || each.isVolatile();
    return update->getOrdering() != AtomicOrdering::Monotonic ||
           (!each.use_empty() && loops.getLoopFor(each.getParent()) != nullptr);
  });
}

bool is_write_only(const Argument& binding) {
  SmallSetVector<const Value*, 16> addresses;
  addresses.insert(&binding);
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    for (const Use& use : addresses[i]->uses()) {
      const auto* store = dyn_cast<StoreInst>(use.getUser());
      if (isa<GetElementPtrInst, PHINode, SelectInst>(use.getUser())) {
        addresses.insert(use.getUser());
      } else if (store == nullptr || !store->isSimple() || use.getOperandNo() != StoreInst::getPointerOperandIndex()) {
        return false;
      }
    }
  }
  return binding.hasNoAliasAttr();
}

void coarsen(const KernelFunction& kernel, const bundle::Variant& variant) { Coarsener{kernel, variant}.run(); }

}  // namespace dc::compiler
