#include <dotcompute/code_abi.h>
#include <llvm/IR/MDBuilder.h>

#include <cstddef>

#include "compiler/targets/cpu/cpu_passes.hpp"
#include "compiler/targets/lowering.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

/// Walks a box row by row, and each row vector by vector.
class EntryLoop {
 public:
  EntryLoop(Function& kernel, const VectorKernels* vectors, const VectorTarget& target)
      : kernel_(kernel), vectors_(vectors), target_(target), builder_(kernel.getContext()) {}

  Function* build() {
    Type* pointer = builder_.getPtrTy();
    entry_ = create_entry(kernel_, FunctionType::get(builder_.getVoidTy(), {pointer, pointer}, false), builder_);
    Value* launch = entry_->getArg(0);
    Value* bindings = load(pointer, launch, offsetof(dc_cpu_launch, bindings));
    for (unsigned i = 0; i + 1 < kernel_.arg_size(); ++i) arguments_.push_back(load(pointer, bindings, 0, i));
    LoadInst* scalars = load(pointer, launch, offsetof(dc_cpu_launch, scalars));
    // Lets loads of arguments move out of the loops, though not every item may reach them.
    scalars->setMetadata(LLVMContext::MD_dereferenceable,
                         number(kernel_.getParamDereferenceableBytes(arguments_.size())));
    scalars->setMetadata(LLVMContext::MD_align, number(DC_SCALAR_ALIGNMENT));
    scalars->setMetadata(LLVMContext::MD_noundef, MDNode::get(builder_.getContext(), {}));
    arguments_.push_back(scalars);
    Value* fault = load(pointer, launch, offsetof(dc_cpu_launch, fault));
    Value* tag = load(builder_.getInt64Ty(), launch, offsetof(dc_cpu_launch, tag));

    std::array<Value*, 3> begin{};
    std::array<Value*, 3> end{};
    for (unsigned axis = 0; axis < 3; ++axis) {
      const auto count = [&](Value* base, std::size_t offset) {
        return load(builder_.getInt64Ty(), base, offset, axis);
      };
      at(Position::GridSize, axis) = count(launch, offsetof(dc_cpu_launch, grid_size));
      at(Position::GroupSize, axis) = count(launch, offsetof(dc_cpu_launch, group_size));
      at(Position::GroupCount, axis) = count(launch, offsetof(dc_cpu_launch, group_count));
      begin[axis] = count(entry_->getArg(1), offsetof(dc_cpu_box, begin));
      end[axis] = count(entry_->getArg(1), offsetof(dc_cpu_box, end));
    }
    loop("z", begin[2], end[2], builder_.getInt64(1), [&](Value* z) {
      set_position(2, z);
      loop("y", begin[1], end[1], builder_.getInt64(1), [&](Value* y) {
        set_position(1, y);
        run_row(begin[0], end[0]);
      });
    });
    builder_.CreateRetVoid();

    const auto position = [&](PositionQuery query) { return at(query.position, query.axis); };
    inline_kernels(calls_, {position, fault, tag});
    for (CallInst* call : calls_in(*entry_)) {
      if (callee_name(call) == kLaunchRecord) replace_and_erase(call, launch);
    }
    if (vectors_ != nullptr) kernel_.eraseFromParent();
    return entry_;
  }

 private:
  Value*& at(Position position, unsigned axis) { return positions_[axis][static_cast<int>(position)]; }

  MDNode* number(std::uint64_t value) {
    return MDNode::get(builder_.getContext(), {ConstantAsMetadata::get(builder_.getInt64(value))});
  }

  /// Everything that the entry reads is 8 bytes wide.
  LoadInst* load(Type* type, Value* base, std::size_t offset, unsigned index = 0) {
    return builder_.CreateLoad(type,
                               builder_.CreateConstInBoundsGEP1_64(builder_.getInt8Ty(), base, offset + 8 * index));
  }

  BasicBlock* block(const Twine& name) { return BasicBlock::Create(builder_.getContext(), name, entry_); }

  /// Runs at least once. Compares without sign, so that a step past 2^63 still ends it.
  void loop(StringRef name, Value* begin, Value* end, Value* step, function_ref<void(Value*)> body) {
    BasicBlock* before = builder_.GetInsertBlock();
    BasicBlock* head = block(name);
    builder_.CreateBr(head);
    builder_.SetInsertPoint(head);
    PHINode* index = builder_.CreatePHI(builder_.getInt64Ty(), 2, name);
    index->addIncoming(begin, before);
    body(index);
    Value* next = builder_.CreateNUWAdd(index, step);
    index->addIncoming(next, builder_.GetInsertBlock());
    BasicBlock* after = block(name + ".done");
    builder_.CreateCondBr(builder_.CreateICmpULT(next, end), head, after);
    builder_.SetInsertPoint(after);
  }

  void set_position(unsigned axis, Value* global) {
    at(Position::GlobalId, axis) = global;
    at(Position::GroupId, axis) = builder_.CreateUDiv(global, at(Position::GroupSize, axis));
    at(Position::LocalId, axis) = builder_.CreateURem(global, at(Position::GroupSize, axis));
  }

  void run_row(Value* begin, Value* end) {
    Value* width = builder_.getInt64(target_.width);
    if (!target_.follows_groups) {
      return loop("x", builder_.CreateAnd(begin, builder_.CreateNeg(width)), end, width, [&](Value* x) {
        at(Position::GlobalId, 0) = x;
        run_vector(x, begin, end);
      });
    }
    Value* size = at(Position::GroupSize, 0);
    loop("group", begin, end, size, [&](Value* corner) {
      at(Position::GroupId, 0) = builder_.CreateUDiv(corner, size);
      Value* items = builder_.CreateBinaryIntrinsic(Intrinsic::umin, size, builder_.CreateSub(end, corner));
      loop("x", builder_.getInt64(0), items, width, [&](Value* x) {
        at(Position::LocalId, 0) = x;
        at(Position::GlobalId, 0) = builder_.CreateAdd(corner, x, "", true, true);
        run_vector(x, builder_.getInt64(0), items);
      });
    });
  }

  /// The lanes from `first` on that lie between `begin` and `end`.
  void run_vector(Value* first, Value* begin, Value* end) {
    if (vectors_ == nullptr) return calls_.push_back(builder_.CreateCall(&kernel_, arguments_));
    const unsigned width = target_.width;
    BasicBlock* full = block("full");
    BasicBlock* masked = block("masked");
    BasicBlock* done = block("vector.done");
    MDNode* likely = MDBuilder{builder_.getContext()}.createBranchWeights(31, 1);
    Value* skipped = builder_.CreateSub(begin, first);
    Value* left = builder_.CreateSub(end, first);
    builder_.CreateCondBr(builder_.CreateAnd(builder_.CreateICmpSLE(skipped, builder_.getInt64(0)),
                                             builder_.CreateICmpSGE(left, builder_.getInt64(width))),
                          full, masked, likely);
    builder_.SetInsertPoint(full);
    builder_.CreateCondBr(calls_.emplace_back(builder_.CreateCall(vectors_->full, arguments_)), done, masked, likely);

    builder_.SetInsertPoint(masked);
    Value* lanes = builder_.CreateStepVector(FixedVectorType::get(builder_.getInt32Ty(), width));
    const auto bound = [&](Intrinsic::ID limit, Value* value, unsigned to) {
      Value* limited = builder_.CreateBinaryIntrinsic(limit, value, builder_.getInt64(to));
      return builder_.CreateVectorSplat(width, builder_.CreateTrunc(limited, builder_.getInt32Ty()));
    };
    Value* from_begin = builder_.CreateICmpSGE(lanes, bound(Intrinsic::smax, skipped, 0));
    SmallVector<Value*> arguments = arguments_;
    arguments.push_back(
        builder_.CreateAnd(from_begin, builder_.CreateICmpSLT(lanes, bound(Intrinsic::smin, left, width))));
    calls_.push_back(builder_.CreateCall(vectors_->masked, arguments));
    builder_.CreateBr(done);
    builder_.SetInsertPoint(done);
  }

  Function& kernel_;
  const VectorKernels* vectors_;
  const VectorTarget& target_;
  IRBuilder<> builder_;
  Function* entry_ = nullptr;
  SmallVector<Value*> arguments_;
  SmallVector<CallInst*> calls_;
  std::array<std::array<Value*, 6>, 3> positions_{};
};

}  // namespace

Function* build_entry_loop(Function& kernel, const VectorKernels* vectors, const VectorTarget& target) {
  return EntryLoop{kernel, vectors, target}.build();
}

}  // namespace dc::compiler
