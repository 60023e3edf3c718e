#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

#include "compiler/targets/cpu/vectorizer/progression.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

/// Up to this many elements apart, loading everything and picking is quicker than a gather.
constexpr std::int64_t kMaxInterleave = 4;

class AccessWidener {
 public:
  AccessWidener(Lanes& lanes, Instruction& access)
      : lanes_(lanes),
        builder_(lanes.builder),
        width_(lanes.target.width),
        store_(dyn_cast<StoreInst>(&access)),
        address_(getLoadStorePointerOperand(&access)),
        element_(getLoadStoreType(&access)),
        vector_(lanes.wide_type(element_)),
        size_(static_cast<std::int64_t>(access.getDataLayout().getTypeAllocSize(element_))),
        alignment_(commonAlignment(getLoadStoreAlignment(&access), size_)) {}

  Value* widen() {
    Progression progression{lanes_};
    const std::optional<std::int64_t> stride = progression.stride(address_);
    const auto each = [&] { return one_by_one(); };
    if (!stride || *stride % size_ != 0) return each();
    const std::int64_t step = *stride / size_;
    const bool interleaved = store_ == nullptr && step > 1 && step <= kMaxInterleave;
    if (!interleaved && (step < -1 || step > 1)) return each();

    Value* base = progression.base(address_);
    if (step == 0) return lanes_.choose(progression.holds(), [&] { return shared(base); }, each);
    if (!interleaved) return lanes_.choose(progression.holds(), [&] { return consecutive(base, step < 0); }, each);
    Value* usable = builder_.CreateAnd(progression.holds(), lanes_.all(lanes_.mask));
    return lanes_.choose(usable, [&] { return pick(base, static_cast<unsigned>(step)); }, each);
  }

 private:
  Value* one_by_one() {
    Value* addresses = lanes_.wide(address_);
    if (store_ == nullptr) return builder_.CreateMaskedGather(vector_, addresses, alignment_, lanes_.mask);
    return builder_.CreateMaskedScatter(lanes_.wide(store_->getValueOperand()), addresses, alignment_, lanes_.mask);
  }

  /// Of several stores to one place the last lane's stays, as when the items run one after another.
  Value* shared(Value* address) {
    if (store_ == nullptr) return lanes_.spread(builder_.CreateAlignedLoad(element_, address, alignment_), 0);
    Value* value = store_->getValueOperand();
    if (lanes_.shapes.of(value).is_uniform())
      return builder_.CreateAlignedStore(lanes_.defined(value), address, alignment_);
    Value* above = builder_.CreateBinaryIntrinsic(Intrinsic::ctlz, lanes_.bits(lanes_.mask), builder_.getTrue());
    Value* last = builder_.CreateSub(builder_.getInt32(width_ - 1), builder_.CreateZExt(above, builder_.getInt32Ty()));
    return builder_.CreateAlignedStore(builder_.CreateExtractElement(lanes_.wide(value), last), address, alignment_);
  }

  Value* consecutive(Value* base, bool descending) {
    const auto in_memory_order = [&](Value* lanes) { return descending ? builder_.CreateVectorReverse(lanes) : lanes; };
    Value* lowest = descending ? lanes_.advance(base, -size_, width_ - 1) : base;
    Value* value = store_ != nullptr ? in_memory_order(lanes_.wide(store_->getValueOperand())) : nullptr;
    const auto whole = [&]() -> Value* {
      if (store_ == nullptr) return builder_.CreateAlignedLoad(vector_, lowest, alignment_);
      return builder_.CreateAlignedStore(value, lowest, alignment_);
    };
    const auto masked = [&]() -> Value* {
      if (store_ == nullptr)
        return builder_.CreateMaskedLoad(vector_, lowest, alignment_, in_memory_order(lanes_.mask));
      return builder_.CreateMaskedStore(value, lowest, alignment_, in_memory_order(lanes_.mask));
    };
    Value* result =
        lanes_.is_full() || !is_masking_cheap() ? lanes_.choose(lanes_.all(lanes_.mask), whole, masked) : masked();
    return store_ == nullptr ? in_memory_order(result) : result;
  }

  /// AVX2 has masked stores, but on AMD's cores they take tens of cycles.
  bool is_masking_cheap() const {
    const TargetTransformInfo costs =
        lanes_.target.machine.getTargetTransformInfo(*builder_.GetInsertBlock()->getParent());
    if (store_ == nullptr) return costs.isLegalMaskedLoad(vector_, alignment_);
    return lanes_.target.isa.has_mask_registers && costs.isLegalMaskedStore(vector_, alignment_);
  }

  /// Every `step`th element. The last load moves back, so that nothing beyond the last lane's element is read.
  Value* pick(Value* base, unsigned step) {
    const unsigned overlap = step - 1;
    SmallVector<Value*> pieces;
    for (unsigned i = 0; i < step; ++i) {
      Value* start = lanes_.advance(base, size_, i * width_ - (i == overlap ? overlap : 0));
      pieces.push_back(builder_.CreateAlignedLoad(vector_, start, alignment_));
    }
    SmallVector<int> picks;
    for (unsigned at = 0; at < width_ * step; at += step) {
      picks.push_back(static_cast<int>(at < overlap * width_ ? at : at + overlap));
    }
    return builder_.CreateShuffleVector(concatenateVectors(builder_, pieces), picks);
  }

  Lanes& lanes_;
  IRBuilder<>& builder_;
  unsigned width_;
  StoreInst* store_;
  Value* address_;
  Type* element_;
  Type* vector_;
  std::int64_t size_;
  Align alignment_;
};

}  // namespace

bool widen_access(Lanes& lanes, Instruction& access) {
  // A vector packs its elements, so only types without padding lie in it as they lie in an array.
  Type* type = getLoadStoreType(&access);
  const DataLayout& layout = access.getDataLayout();
  if (access.isAtomic() || access.isVolatile() || !(type->isIntOrPtrTy() || type->isFloatingPointTy()) ||
      layout.getTypeSizeInBits(type) != layout.getTypeAllocSizeInBits(type) || layout.getTypeSizeInBits(type) > 64) {
    return false;
  }
  lanes.define(&access, AccessWidener{lanes, access}.widen());
  return true;
}

}  // namespace dc::compiler
