/// The entry of a kernel whose items meet. It runs one group at a time, in passes: each pass takes every vector of the
/// group to its next barrier.
#include <dotcompute/code_abi.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/passes/group_passes.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/targets/cpu/entry_builder.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

/// The kernel for one way to cut a group into vectors.
struct Variant {
  Function* function;
  LaneOrder order;
  bool is_masked;
  std::uint64_t frame_bytes;
};

Variant make_variant(const KernelFunction& source, VectorTarget target, LaneOrder order, bool is_masked,
                     bool keep_variables) {
  Function& kernel = *source.function;
  target.order = order;
  ValueToValueMapTy map;
  Function* function = target.width > 1 ? CloneFunction(&kernel, map) : &kernel;
  if (target.width == 1 && has_subgroup_op(kernel)) exchange_through_memory(kernel);
  if (order == LaneOrder::Rows) expand_local_indices(*function);
  if (order == LaneOrder::Linear) expand_local_ids(*function, source.signature->attributes);
  if (target.width == kSubgroupSize && order != LaneOrder::Rows) {
    for (CallInst* call : calls_in(*function)) {
      if (callee_name(call) != kSubgroupLane) continue;
      call->setCalledFunction(declare_pure(*kernel.getParent(), kLane, call->getType(), {}));
    }
  }
  expand_lanes(*function);
  if (target.width > 1) {
    Function* copy = function;
    function = vectorize(*copy, target, is_masked ? Version::Masked : Version::Full);
    copy->eraseFromParent();
  }
  return {function, order, is_masked, split_at_barriers(*function, keep_variables)};
}

/// Takes the kernel's arguments, and tells the host that there is no memory.
Function* define_complaint(Function& kernel) {
  Function* complaint =
      Function::Create(kernel.getFunctionType(), GlobalValue::InternalLinkage, "", kernel.getParent());
  IRBuilder<> builder{BasicBlock::Create(kernel.getContext(), "", complaint)};
  builder.CreateCall(declare_trap(*kernel.getParent()), {builder.getInt32(DC_SITE_OUT_OF_MEMORY)});
  builder.CreateUnreachable();
  lower_traps(*complaint);
  return complaint;
}

class GroupLoop : EntryBuilder {
 public:
  GroupLoop(const KernelFunction& kernel, unsigned width)
      : EntryBuilder(kernel),
        kernel_(*kernel.function),
        width_(width),
        shrinks_(bundle::shrinks_edge_groups(*kernel.signature)) {}

  /// Of two variants, the first needs whole rows.
  Function* build(ArrayRef<Variant> variants) {
    index_ = builder.CreateAlloca(builder.getInt64Ty());
    states_ = builder.CreateAlloca(builder.getInt32Ty());
    if (shrinks_) {
      for_each_part([&] { choose_variant(variants); });
    } else {
      choose_variant(variants);
    }
    return finish();
  }

 private:
  /// Narrows the box to each of its parts whose groups have one size. Along an axis, a part has either the whole
  /// groups or the one that the edge cuts short.
  void for_each_part(function_ref<void()> body) {
    std::array<Value*, 3> rest{};
    Value* ragged_axes = number(0);
    for (unsigned axis = 0; axis < 3; ++axis) {
      rest[axis] = builder.CreateURem(end[axis], full_size(axis));
      ragged_axes = builder.CreateOr(
          ragged_axes, builder.CreateSelect(builder.CreateIsNull(rest[axis]), number(0), number(1U << axis)));
    }
    loop("part", number(0), builder.CreateAdd(ragged_axes, number(1)), number(1), [&](Value* part) {
      Value* has_items = builder.getTrue();
      for (unsigned axis = 0; axis < 3; ++axis) {
        Value* at_edge = builder.CreateIsNotNull(builder.CreateAnd(part, 1U << axis));
        Value* corner = builder.CreateSub(end[axis], rest[axis]);
        at(Position::GroupSize, axis) = builder.CreateSelect(at_edge, rest[axis], full_size(axis));
        begin[axis] = builder.CreateSelect(at_edge, corner, begin[axis]);
        end[axis] = builder.CreateSelect(at_edge, end[axis], corner);
        has_items = builder.CreateAnd(has_items, builder.CreateICmpULT(begin[axis], end[axis]));
      }
      BasicBlock* run = block("part.run");
      BasicBlock* next = block("part.next");
      builder.CreateCondBr(has_items, run, next);
      builder.SetInsertPoint(run);
      body();
      builder.CreateBr(next);
      builder.SetInsertPoint(next);
    });
  }

  void choose_variant(ArrayRef<Variant> variants) {
    items_ = builder.CreateMul(size(0), builder.CreateMul(size(1), size(2)));
    if (variants.size() == 1) return run_box(variants.front());
    BasicBlock* whole = block("whole");
    BasicBlock* ragged = block("ragged");
    BasicBlock* done = block("box.done");
    // Whole rows also start at a multiple of the width within the grid.
    Value* sizes = builder.CreateOr(size(0), full_size(0));
    builder.CreateCondBr(builder.CreateIsNull(builder.CreateAnd(sizes, width_ - 1)), whole, ragged);
    for (const auto [start, variant] : zip(std::array{whole, ragged}, variants)) {
      builder.SetInsertPoint(start);
      run_box(variant);
      builder.CreateBr(done);
    }
    builder.SetInsertPoint(done);
  }

  Value* size(unsigned axis) { return at(Position::GroupSize, axis); }
  Value* full_size(unsigned axis) { return at(Position::FullGroupSize, axis); }
  Value* number(std::uint64_t value) { return builder.getInt64(value); }
  Value* load(AllocaInst* slot) { return builder.CreateLoad(slot->getAllocatedType(), slot); }

  Value* vectors_in(Value* items) {
    return builder.CreateUDiv(builder.CreateAdd(items, number(width_ - 1)), number(width_));
  }

  void run_box(const Variant& variant) {
    Module& module = *kernel_.getParent();
    if (variant.frame_bytes == 0) return for_each_group([&] { run_pass(variant); });
    Value* vectors = variant.order == LaneOrder::Linear
                         ? vectors_in(items_)
                         : builder.CreateMul(vectors_in(size(0)), builder.CreateMul(size(1), size(2)));
    Value* bytes = builder.CreateMul(vectors, number(variant.frame_bytes));
    Value* memory = allocate_frames(bytes);
    for_each_group([&] {
      loop("reset", number(0), bytes, number(variant.frame_bytes), [&](Value* offset) {
        builder.CreateStore(builder.getInt32(kStateStart), builder.CreatePtrAdd(frames_, offset));
      });
      repeat("pass", [&] {
        builder.CreateStore(builder.getInt32(kStateDone), states_);
        run_pass(variant);
        return builder.CreateICmpNE(load(states_), builder.getInt32(kStateDone));
      });
    });
    builder.CreateCall(module.getOrInsertFunction("free", builder.getVoidTy(), builder.getPtrTy()), {memory});
  }

  /// A group's frames can be larger than any stack: 1,024 items with their local arrays. Returns what is to be freed.
  /// For why it is not `aligned_alloc`, see `system::allocate_aligned`.
  Value* allocate_frames(Value* bytes) {
    Type* count = builder.getInt64Ty();
    Type* pointer = builder.getPtrTy();
    CallInst* memory = builder.CreateCall(kernel_.getParent()->getOrInsertFunction("malloc", pointer, count),
                                          {builder.CreateAdd(bytes, number(kFrameAlignment))});
    memory->addRetAttr(Attribute::NoAlias);
    BasicBlock* failed = block("no.memory");
    BasicBlock* allocated = block("allocated");
    builder.CreateCondBr(builder.CreateIsNull(memory), failed, allocated);
    builder.SetInsertPoint(failed);
    for (unsigned axis = 0; axis < 3; ++axis) at(Position::GlobalId, axis) = begin[axis];
    call(*define_complaint(kernel_));
    builder.CreateRetVoid();
    builder.SetInsertPoint(allocated);
    Value* past = builder.CreatePtrAdd(memory, number(kFrameAlignment - 1));
    frames_ = builder.CreateIntrinsic(Intrinsic::ptrmask, {pointer, count}, {past, number(-kFrameAlignment)});
    return memory;
  }

  void repeat(StringRef name, function_ref<Value*()> body) {
    BasicBlock* head = block(name);
    builder.CreateBr(head);
    builder.SetInsertPoint(head);
    Value* again = body();
    BasicBlock* after = block(name + ".done");
    builder.CreateCondBr(again, head, after);
    builder.SetInsertPoint(after);
  }

  void for_each_group(function_ref<void()> body, unsigned axis = 2) {
    Value* full = full_size(axis);
    // For a group that is cut short, the limit is the group itself, and the loop runs its one time.
    loop("group", builder.CreateUDiv(begin[axis], full), builder.CreateUDiv(end[axis], full), number(1),
         [&](Value* group) {
           at(Position::GroupId, axis) = group;
           corner_[axis] = builder.CreateMul(group, full, "", true, true);
           return axis == 0 ? body() : for_each_group(body, axis - 1);
         });
  }

  void run_pass(const Variant& variant) {
    if (variant.order != LaneOrder::Linear) {
      builder.CreateStore(number(0), index_);
      return run_rows(variant, 2);
    }
    loop("subgroup", number(0), items_, number(kSubgroupSize), [&](Value* first) {
      Value* left = builder.CreateSub(items_, first);
      if (width_ > 1) return note(run(variant, builder.CreateExactUDiv(first, number(width_)), left));
      // Its items stop at the same places, so the last one speaks for all.
      Value* count = builder.CreateBinaryIntrinsic(Intrinsic::umin, left, number(kSubgroupSize));
      Value* state = nullptr;
      repeat("exchange", [&] {
        loop("lane", first, builder.CreateAdd(first, count), number(1),
             [&](Value* item) { state = run(variant, item, left); });
        return builder.CreateIsNeg(state);
      });
      note(state);
    });
  }

  void run_rows(const Variant& variant, unsigned axis) {
    loop("item", number(0), size(axis), number(axis == 0 ? width_ : 1), [&](Value* id) {
      at(Position::LocalId, axis) = id;
      at(Position::GlobalId, axis) = builder.CreateAdd(corner_[axis], id, "", true, true);
      if (axis > 0) return run_rows(variant, axis - 1);
      Value* index = load(index_);
      builder.CreateStore(builder.CreateAdd(index, number(1)), index_);
      note(run(variant, index, builder.CreateSub(size(0), id)));
    });
  }

  /// Runs the group's vector of this `index`, of whose lanes the first `left` exist. Returns its state.
  Value* run(const Variant& variant, Value* index, Value* left) {
    place.local_index = builder.CreateMul(index, number(width_), "", true, true);
    const bool stops = variant.frame_bytes != 0;
    if (stops) place.frame = builder.CreatePtrAdd(frames_, builder.CreateMul(index, number(variant.frame_bytes)));
    call(*variant.function, variant.is_masked ? lanes_between(number(0), left, width_) : nullptr);
    if (!stops) return builder.getInt32(kStateDone);
    return builder.CreateLoad(builder.getInt32Ty(), place.frame);
  }

  /// Every state at a barrier has a bit that `kStateDone` lacks.
  void note(Value* state) { builder.CreateStore(builder.CreateOr(load(states_), state), states_); }

  Function& kernel_;
  unsigned width_;
  bool shrinks_;
  Value* items_ = nullptr;
  Value* frames_ = nullptr;
  std::array<Value*, 3> corner_{};
  AllocaInst* index_ = nullptr;   ///< Of the next vector of a pass.
  AllocaInst* states_ = nullptr;  ///< Those that the pass has left so far, in one word.
};

}  // namespace

Function* build_group_loop(const KernelFunction& kernel, const VectorTarget& target, bool keep_variables) {
  const auto& size = kernel.signature->attributes.group_size;
  const bool has_subgroups = has_subgroup_op(*kernel.function);
  SmallVector<Variant, 2> variants;
  const auto add = [&](LaneOrder order, bool is_masked) {
    variants.push_back(make_variant(kernel, target, order, is_masked, keep_variables));
  };
  if (target.width == 1) {
    add(has_subgroups ? LaneOrder::Linear : LaneOrder::WholeRows, false);
  } else {
    if (size[0] % target.width == 0) add(LaneOrder::WholeRows, false);
    if (size[0] == 0 || variants.empty()) {
      const bool fills_subgroups = has_subgroups && size[0] != 0 && size[0] * size[1] * size[2] % kSubgroupSize == 0;
      add(has_subgroups ? LaneOrder::Linear : LaneOrder::Rows, !fills_subgroups);
    }
  }
  return GroupLoop{kernel, target.width}.build(variants);
}

}  // namespace dc::compiler
