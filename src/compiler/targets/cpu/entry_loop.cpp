#include <llvm/IR/MDBuilder.h>

#include "compiler/targets/cpu/entry_builder.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

/// Walks a box row by row, and each row vector by vector.
class EntryLoop : EntryBuilder {
 public:
  /// `hopeful` is null if `general` runs one item at a time.
  EntryLoop(const KernelFunction& kernel, const VectorTarget& target, Function* hopeful, Function& general)
      : EntryBuilder(kernel), target_(target), hopeful_(hopeful), general_(general) {}

  Function* build() {
    if (target_.strip < target_.width || target_.order != LaneOrder::Grid) {
      run_box();
      return finish();
    }
    Value* strip = builder.getInt64(target_.strip);
    Value* from = begin[0];
    Value* to = end[0];
    loop("strip", builder.CreateAnd(from, builder.CreateNeg(strip)), to, strip, [&](Value* x) {
      begin[0] = builder.CreateBinaryIntrinsic(Intrinsic::umax, x, from);
      end[0] = builder.CreateBinaryIntrinsic(Intrinsic::umin, builder.CreateAdd(x, strip), to);
      run_box();
    });
    return finish();
  }

 private:
  void run_box() {
    loop("z", begin[2], end[2], builder.getInt64(1), [&](Value* z) {
      set_position(2, z);
      loop("y", begin[1], end[1], builder.getInt64(1), [&](Value* y) {
        set_position(1, y);
        run_row();
      });
    });
  }

  void set_position(unsigned axis, Value* global) {
    at(Position::GlobalId, axis) = global;
    at(Position::GroupId, axis) = builder.CreateUDiv(global, at(Position::GroupSize, axis));
    at(Position::LocalId, axis) = builder.CreateURem(global, at(Position::GroupSize, axis));
  }

  void run_row() {
    Value* width = builder.getInt64(target_.width);
    if (target_.order == LaneOrder::Grid) {
      return loop("x", builder.CreateAnd(begin[0], builder.CreateNeg(width)), end[0], width, [&](Value* x) {
        at(Position::GlobalId, 0) = x;
        run_vector(x, begin[0], end[0]);
      });
    }
    Value* size = at(Position::GroupSize, 0);
    loop("group", begin[0], end[0], size, [&](Value* corner) {
      at(Position::GroupId, 0) = builder.CreateUDiv(corner, size);
      Value* items = builder.CreateBinaryIntrinsic(Intrinsic::umin, size, builder.CreateSub(end[0], corner));
      loop("x", builder.getInt64(0), items, width, [&](Value* x) {
        at(Position::LocalId, 0) = x;
        at(Position::GlobalId, 0) = builder.CreateAdd(corner, x, "", true, true);
        run_vector(x, builder.getInt64(0), items);
      });
    });
  }

  /// The lanes from `first` on that lie between `from` and `to`.
  void run_vector(Value* first, Value* from, Value* to) {
    if (hopeful_ == nullptr) {
      call(general_);
      return;
    }
    BasicBlock* full = block("full");
    BasicBlock* masked = block("masked");
    BasicBlock* done = block("vector.done");
    MDNode* likely = MDBuilder{builder.getContext()}.createBranchWeights(31, 1);
    Value* skipped = builder.CreateSub(from, first);
    Value* left = builder.CreateSub(to, first);
    builder.CreateCondBr(builder.CreateAnd(builder.CreateICmpSLE(skipped, builder.getInt64(0)),
                                           builder.CreateICmpSGE(left, builder.getInt64(target_.width))),
                         full, masked, likely);
    builder.SetInsertPoint(full);
    builder.CreateCondBr(call(*hopeful_), done, masked, likely);

    builder.SetInsertPoint(masked);
    call(general_, lanes_between(skipped, left, target_.width));
    builder.CreateBr(done);
    builder.SetInsertPoint(done);
  }

  const VectorTarget& target_;
  Function* hopeful_;
  Function& general_;
};

}  // namespace

Function* build_entry_loop(const KernelFunction& kernel, const VectorTarget& target) {
  Function& function = *kernel.function;
  if (target.width == 1) return EntryLoop{kernel, target, nullptr, function}.build();
  Function* hopeful = vectorize(function, target, Version::Hopeful);
  return EntryLoop{kernel, target, hopeful, *vectorize(function, target, Version::Masked)}.build();
}

}  // namespace dc::compiler
