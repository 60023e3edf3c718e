#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

#include "compiler/targets/cpu/vectorizer/progression.hpp"
#include "compiler/variants/variants.hpp"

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
        costs_(lanes.target.machine.getTargetTransformInfo(*builder_.GetInsertBlock()->getParent())),
        width_(lanes.target.width),
        access_(access),
        store_(dyn_cast<StoreInst>(&access)),
        address_(getLoadStorePointerOperand(&access)),
        element_(getLoadStoreType(&access)),
        vector_(lanes.wide_type(element_)),
        size_(static_cast<std::int64_t>(access.getDataLayout().getTypeAllocSize(element_))),
        alignment_(commonAlignment(getLoadStoreAlignment(&access), size_)) {}

  Value* widen() {
    Progression progression{lanes_};
    const std::optional<std::int64_t> stride = progression.stride(address_);
    if (!stride || *stride % size_ != 0) return anywhere(true);
    const std::int64_t step = *stride / size_;
    const bool interleaved = store_ == nullptr && step > 1 && step <= kMaxInterleave;
    if (!interleaved && (step < -1 || step > 1)) return anywhere(true);

    const auto each = [&] { return anywhere(false); };
    Value* base = progression.base(address_);
    const bool is_sure = isa<Constant>(progression.holds());
    using enum Notes::Way;
    note(interleaved ? Shuffled
         : step == 0 ? (is_sure ? Uniform : MostlyUniform)
         : is_sure   ? Consecutive
                     : MostlyConsecutive);
    if (step == 0) return lanes_.choose(progression.holds(), [&] { return shared(base); }, each);
    if (!interleaved) return lanes_.choose(progression.holds(), [&] { return consecutive(base, step < 0); }, each);
    Value* usable = builder_.CreateAnd(progression.holds(), lanes_.all(lanes_.mask));
    return lanes_.choose(usable, [&] { return pick(base, static_cast<unsigned>(step)); }, each);
  }

 private:
  /// Where the machine has no gather or scatter, LLVM writes out each lane. That is the quickest code without a mask,
  /// but with one, or on a path that is rarely taken, a loop runs as fast and compiles ten times faster.
  Value* anywhere(bool usual) {
    if (usual) note(Notes::Way::Gathered);
    Value* addresses = lanes_.wide(address_);
    const bool native = store_ == nullptr ? costs_.isLegalMaskedGather(vector_, alignment_)
                                          : costs_.isLegalMaskedScatter(vector_, alignment_);
    if (!native && !(usual && lanes_.is_full())) {
      builder_.CreateStore(addresses, lanes_.scratch(0));
      return in_a_loop([&](Value* lane) {
        return builder_.CreateLoad(builder_.getPtrTy(),
                                   builder_.CreateGEP(builder_.getPtrTy(), lanes_.scratch(0), lane));
      });
    }
    if (store_ == nullptr) return builder_.CreateMaskedGather(vector_, addresses, alignment_, lanes_.mask);
    return builder_.CreateMaskedScatter(lanes_.wide(store_->getValueOperand()), addresses, alignment_, lanes_.mask);
  }

  void note(Notes::Way way) const { lanes_.target.notes.add(access_, way, address_); }

  Value* in_a_loop(function_ref<Value*(Value*)> address_of) {
    Value* values = lanes_.scratch(1);
    Value* spill = store_ != nullptr ? builder_.CreateStore(lanes_.wide(store_->getValueOperand()), values) : nullptr;
    lanes_.for_each_lane([&](Value* lane) {
      Value* from = address_of(lane);
      Value* to = builder_.CreateGEP(element_, values, lane);
      if (store_ != nullptr) std::swap(from, to);
      builder_.CreateAlignedStore(builder_.CreateAlignedLoad(element_, from, alignment_), to, alignment_);
    });
    return store_ != nullptr ? spill : builder_.CreateLoad(vector_, values);
  }

  /// Of several stores to one place the last lane's stays, as when the items run one after another.
  Value* shared(Value* address) {
    if (store_ == nullptr) return lanes_.spread(builder_.CreateAlignedLoad(element_, address, alignment_), 0);
    Value* value = store_->getValueOperand();
    if (lanes_.shapes.of(value).is_uniform())
      return builder_.CreateAlignedStore(lanes_.defined(value), address, alignment_);
    Value* above = builder_.CreateBinaryIntrinsic(Intrinsic::ctlz, lanes_.bits(lanes_.mask), builder_.getTrue());
    Value* last =
        builder_.CreateSub(builder_.getInt32(width_ - 1), builder_.CreateZExtOrTrunc(above, builder_.getInt32Ty()));
    return builder_.CreateAlignedStore(builder_.CreateExtractElement(lanes_.wide(value), last), address, alignment_);
  }

  Value* consecutive(Value* base, bool descending) {
    const auto in_memory_order = [&](Value* lanes) { return descending ? builder_.CreateVectorReverse(lanes) : lanes; };
    Value* lowest = descending ? lanes_.advance(base, -size_, width_ - 1) : base;
    const auto value = [&] { return in_memory_order(lanes_.wide(store_->getValueOperand())); };
    const auto whole = [&]() -> Value* {
      if (store_ != nullptr) return store_vector(lanes_, value(), lowest, alignment_, address_);
      return in_memory_order(builder_.CreateAlignedLoad(vector_, lowest, alignment_));
    };
    const bool native = store_ == nullptr ? costs_.isLegalMaskedLoad(vector_, alignment_)
                                          : costs_.isLegalMaskedStore(vector_, alignment_);
    const auto masked = [&]() -> Value* {
      if (!native) {
        return in_a_loop([&](Value* lane) {
          return builder_.CreateGEP(element_, base, descending ? builder_.CreateNeg(lane) : lane);
        });
      }
      Value* mask = in_memory_order(lanes_.mask);
      if (store_ != nullptr) return builder_.CreateMaskedStore(value(), lowest, alignment_, mask);
      return in_memory_order(builder_.CreateMaskedLoad(vector_, lowest, alignment_, mask));
    };
    // AVX2 has masked stores, but on AMD's cores they take tens of cycles.
    const bool cheap = native && (store_ == nullptr || lanes_.target.isa.has_mask_registers);
    return cheap && !lanes_.is_full() ? masked() : lanes_.choose(lanes_.all(lanes_.mask), whole, masked);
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
  TargetTransformInfo costs_;
  unsigned width_;
  Instruction& access_;
  StoreInst* store_;
  Value* address_;
  Type* element_;
  Type* vector_;
  std::int64_t size_;
  Align alignment_;
};

}  // namespace

Value* store_vector(Lanes& lanes, Value* vector, Value* address, Align alignment, const Value* scalar_address) {
  // A part of a line that goes past the caches is slower than any store into them.
  const Align line{64};
  IRBuilder<>& builder = lanes.builder;
  const auto plain = [&] { return builder.CreateAlignedStore(vector, address, alignment); };
  const auto* binding = dyn_cast<Argument>(getUnderlyingObject(scalar_address, 0));
  if (binding == nullptr ||
      !isAligned(line, binding->getParent()->getDataLayout().getTypeStoreSize(vector->getType())) ||
      !binding->getParent()->getAttributes().getParamAttrs(binding->getArgNo()).hasAttribute(kStreamsAttribute)) {
    return plain();
  }
  const auto streaming = [&] {
    StoreInst* store = builder.CreateAlignedStore(vector, address, line);
    store->setMetadata(LLVMContext::MD_nontemporal,
                       MDNode::get(builder.getContext(), ConstantAsMetadata::get(builder.getInt32(1))));
    // LLVM would merge the two stores, and drop what tells them apart.
    store->setVolatile(true);
    return store;
  };
  Value* offset = builder.CreateAnd(builder.CreatePtrToInt(address, builder.getInt64Ty()), line.value() - 1);
  return lanes.choose(builder.CreateIsNull(offset), streaming, plain);
}

bool widen_access(Lanes& lanes, Instruction& access) {
  // A vector packs its elements, so only types without padding lie in it as they lie in an array.
  Type* type = getLoadStoreType(&access);
  const DataLayout& layout = access.getDataLayout();
  const bool is_plain = getAtomicSyncScopeID(&access).value_or(SyncScope::SingleThread) == SyncScope::SingleThread;
  if (!is_plain || access.isVolatile() || !(type->isIntOrPtrTy() || type->isFloatingPointTy()) ||
      layout.getTypeSizeInBits(type) != layout.getTypeAllocSizeInBits(type) || layout.getTypeSizeInBits(type) > 64) {
    return false;
  }
  lanes.define(&access, AccessWidener{lanes, access}.widen());
  return true;
}

}  // namespace dc::compiler
