/// A record is a run of numbers of one type that an item reads or writes together. Moving each lane's as a whole and
/// shuffling is several times quicker than a gather or a scatter for each number.
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicInst.h>

#include <map>

#include "compiler/analysis/evolution.hpp"
#include "compiler/targets/cpu/vectorizer/progression.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

/// With a suffix for the type: `{T...} (ptr, i64 alignment)` and `void (ptr, i64 alignment, T...)`.
constexpr StringLiteral kLoadRecord = "dc.cpu.load_record";
constexpr StringLiteral kStoreRecord = "dc.cpu.store_record";
constexpr std::size_t kMostOpenRuns = 16;
/// A shorter record is moved whole only if the lanes' records touch.
constexpr std::int64_t kShortestRecordBytes = 16;

/// Accesses of one kind and type at known distances from the first, by those.
struct Run {
  Instruction* first;
  std::optional<std::int64_t> stride;
  std::map<std::int64_t, Instruction*> members;
};

class RecordFinder {
 public:
  RecordFinder(Function& kernel, const VectorTarget& target)
      : shapes_(kernel, target.layout()), lanes_(shapes_, target, kernel), evolution_(kernel) {}

  /// No run spans an instruction that its members could not pass.
  void find(BasicBlock& block) {
    std::vector<Run> open;
    for (Instruction& each : block) {
      if (!each.mayReadOrWriteMemory() || isa<AssumeInst>(each)) continue;
      const std::optional<std::int64_t> stride = stride_of(each);
      bool has_joined = !is_candidate(each, stride);
      erase_if(open, [&](Run& run) {
        if (!has_joined && join(run, each)) return !(has_joined = true);
        if (!conflict(*run.first, each)) return false;
        runs.push_back(std::move(run));
        return true;
      });
      if (!has_joined && open.size() < kMostOpenRuns) open.push_back({&each, stride, {{0, &each}}});
    }
    append_range(runs, open);
  }

  std::vector<Run> runs;

 private:
  std::optional<std::int64_t> stride_of(Instruction& access) {
    Value* address = getLoadStorePointerOperand(&access);
    return address != nullptr ? Progression{lanes_}.stride(address) : 0;
  }

  static bool is_candidate(Instruction& access, std::optional<std::int64_t> stride) {
    if (stride == 0 || access.isAtomic() || access.isVolatile()) return false;
    const Type* type = getLoadStoreType(&access);
    const unsigned bits = type->isIntegerTy() || type->isFloatingPointTy() ? type->getScalarSizeInBits() : 0;
    return is_contained({8U, 16U, 32U, 64U}, bits) && (!stride || std::abs(*stride) > bits / 8) &&
           !isa<AllocaInst>(getUnderlyingObject(getLoadStorePointerOperand(&access), 0));
  }

  bool join(Run& run, Instruction& access) {
    if (access.getOpcode() != run.first->getOpcode() || getLoadStoreType(&access) != getLoadStoreType(run.first))
      return false;
    const auto* distance = dyn_cast<SCEVConstant>(
        evolution_.scalars.getMinusSCEV(evolution_.scalars.getSCEV(getLoadStorePointerOperand(&access)),
                                        evolution_.scalars.getSCEV(getLoadStorePointerOperand(run.first))));
    const std::int64_t size = getLoadStoreType(&access)->getScalarSizeInBits() / 8;
    return distance != nullptr && distance->getAPInt().srem(size) == 0 &&
           run.members.try_emplace(distance->getAPInt().getSExtValue(), &access).second;
  }

  static bool conflict(const Instruction& member, const Instruction& other) {
    if (other.isAtomic() || other.isVolatile() || !isa<LoadInst, StoreInst>(other)) return true;
    if (isa<LoadInst>(member) && isa<LoadInst>(other)) return false;
    const Value* a = getUnderlyingObject(getLoadStorePointerOperand(&member), 0);
    const Value* b = getUnderlyingObject(getLoadStorePointerOperand(&other), 0);
    const auto is_known = [](const Value* object) { return isIdentifiedObject(object) || isa<Argument>(object); };
    return a == b || !is_known(a) || !is_known(b) || !(isIdentifiedObject(a) || isIdentifiedObject(b));
  }

  Shapes shapes_;
  Lanes lanes_;
  Evolution evolution_;
};

/// Loads move up to the first, and stores down to the last.
void replace_by_record(ArrayRef<Instruction*> fields, Notes& notes) {
  const bool stores = isa<StoreInst>(fields.front());
  const auto* anchor =
      max_element(fields, [&](Instruction* a, Instruction* b) { return a != b && a->comesBefore(b) == stores; });
  Type* type = getLoadStoreType(*anchor);
  IRBuilder<> builder{*anchor};
  const std::int64_t back = (fields.begin() - anchor) * type->getScalarSizeInBits() / 8;
  const Align alignment = commonAlignment(getLoadStoreAlignment(fields.front()), type->getScalarSizeInBits() / 8);
  SmallVector<Value*> arguments{builder.CreatePtrAdd(getLoadStorePointerOperand(*anchor), builder.getInt64(back)),
                                builder.getInt64(alignment.value())};
  for (Instruction* field : fields) {
    notes.add(*field, Notes::Way::Shuffled, getLoadStorePointerOperand(field));
    if (stores) arguments.push_back(field->getOperand(0));
  }
  std::string name;
  raw_string_ostream{name} << (stores ? kStoreRecord : kLoadRecord) << '.' << fields.size() << '.' << *type;
  Type* result = stores ? builder.getVoidTy() : ArrayType::get(type, fields.size());
  auto* signature =
      FunctionType::get(result, map_to_vector(arguments, [](Value* each) { return each->getType(); }), false);
  Value* record = builder.CreateCall((*anchor)->getModule()->getOrInsertFunction(name, signature), arguments);
  for (const auto [index, field] : enumerate(fields)) {
    if (!stores) field->replaceAllUsesWith(builder.CreateExtractValue(record, index));
  }
  for (Instruction* field : fields) field->eraseFromParent();
}

class RecordWidener {
 public:
  RecordWidener(Lanes& lanes, CallInst& call, bool stores)
      : lanes_(lanes),
        builder_(lanes.builder),
        width_(lanes.target.width),
        call_(call),
        stores_(stores),
        count_(stores ? call.arg_size() - 2 : call.getType()->getArrayNumElements()),
        element_(stores ? call.getArgOperand(2)->getType() : call.getType()->getArrayElementType()),
        record_(FixedVectorType::get(element_, count_)),
        bytes_(count_ * element_->getScalarSizeInBits() / 8),
        alignment_(cast<ConstantInt>(call.getArgOperand(1))->getZExtValue()) {}

  Value* widen() {
    Value* address = call_.getArgOperand(0);
    if (stores_)
      records_ = interleave(map_to_vector(drop_begin(call_.args(), 2),
                                          [&](Value* each) { return builder_.CreateFreeze(lanes_.wide(each)); }));
    Progression progression{lanes_};
    const std::optional<std::int64_t> stride = progression.stride(address);
    Value* base = stride ? progression.base(address) : nullptr;
    const auto whole = [&]() -> Value* {
      if (stride == bytes_)
        return stores_ ? store_vector(lanes_, records_, base, alignment_, address) : load(all_type(), base);
      Value* addresses = stride ? nullptr : lanes_.wide(address);
      return each_lane([&](unsigned lane) {
        return stride ? lanes_.advance(base, *stride, lane) : builder_.CreateExtractElement(addresses, lane);
      });
    };
    Value* usable = builder_.CreateAnd(progression.holds(), lanes_.all(lanes_.mask));
    Value* records = lanes_.choose(usable, whole, [&] { return in_a_loop(); });
    if (stores_) return records;
    Value* result = PoisonValue::get(lanes_.wide_type(call_.getType()));
    const SmallVector<Value*> fields = deinterleave(records);
    for (const auto [index, field] : enumerate(fields)) result = builder_.CreateInsertValue(result, field, index);
    return result;
  }

 private:
  Type* all_type() const { return FixedVectorType::get(element_, count_ * width_); }
  Value* load(Type* type, Value* address) { return builder_.CreateAlignedLoad(type, address, alignment_); }

  Value* each_lane(function_ref<Value*(unsigned)> address_of) {
    SmallVector<Value*> moved;
    for (unsigned lane = 0; lane < width_; ++lane) {
      Value* address = address_of(lane);
      Value* own =
          stores_ ? builder_.CreateShuffleVector(records_, createSequentialMask(lane * count_, count_, 0)) : nullptr;
      moved.push_back(stores_ ? store_vector(lanes_, own, address, alignment_, call_.getArgOperand(0))
                              : load(record_, address));
    }
    return stores_ ? moved.back() : concatenateVectors(builder_, moved);
  }

  Value* in_a_loop() {
    Value* room = lanes_.scratch(2);
    Value* spill = stores_ ? builder_.CreateAlignedStore(records_, room, alignment_) : nullptr;
    builder_.CreateStore(lanes_.wide(call_.getArgOperand(0)), lanes_.scratch(0));
    lanes_.for_each_lane([&](Value* lane) {
      Value* from =
          builder_.CreateLoad(builder_.getPtrTy(), builder_.CreateGEP(builder_.getPtrTy(), lanes_.scratch(0), lane));
      Value* to = builder_.CreatePtrAdd(room, builder_.CreateMul(lane, builder_.getInt64(bytes_)));
      if (stores_) std::swap(from, to);
      builder_.CreateAlignedStore(load(record_, from), to, alignment_);
    });
    return stores_ ? spill : load(all_type(), room);
  }

  /// A power of two takes as many rounds of shuffles of two vectors each, which LLVM would not find by itself.
  Value* interleave(SmallVector<Value*> parts) {
    if (!isPowerOf2_32(count_)) {
      return builder_.CreateShuffleVector(concatenateVectors(builder_, parts), createInterleaveMask(width_, count_));
    }
    const SmallVector<int, 16> zip = createInterleaveMask(width_, 2);
    for (unsigned round = 1; round < count_; round *= 2) {
      SmallVector<Value*> next;
      for (unsigned i = 0; i < count_; ++i) {
        next.push_back(builder_.CreateShuffleVector(parts[i / 2], parts[(i + count_) / 2],
                                                    ArrayRef<int>(zip).slice(i % 2 * width_, width_)));
      }
      parts = std::move(next);
    }
    return concatenateVectors(builder_, parts);
  }

  SmallVector<Value*> deinterleave(Value* records) {
    const bool has_rounds = isPowerOf2_32(count_);
    SmallVector<Value*> parts;
    for (unsigned i = 0; i < count_; ++i) {
      parts.push_back(builder_.CreateShuffleVector(
          records, has_rounds ? createSequentialMask(i * width_, width_, 0) : createStrideMask(i, count_, width_)));
    }
    for (unsigned round = 1; has_rounds && round < count_; round *= 2) {
      SmallVector<Value*> next;
      for (unsigned i = 0; i < count_; ++i) {
        next.push_back(builder_.CreateShuffleVector(parts[2 * i % count_], parts[2 * i % count_ + 1],
                                                    createStrideMask(2 * i / count_, 2, width_)));
      }
      parts = std::move(next);
    }
    return parts;
  }

  Lanes& lanes_;
  IRBuilder<>& builder_;
  unsigned width_;
  CallInst& call_;
  bool stores_;
  unsigned count_;
  Type* element_;
  Type* record_;
  std::int64_t bytes_;
  Align alignment_;
  Value* records_ = nullptr;  ///< To be stored, lane after lane.
};

}  // namespace

void join_records(Function& kernel, const VectorTarget& target) {
  std::vector<Run> runs;
  {
    RecordFinder finder{kernel, target};
    for (BasicBlock& block : kernel) finder.find(block);
    runs = std::move(finder.runs);
  }
  for (const Run& run : runs) {
    const std::int64_t size = getLoadStoreType(run.first)->getScalarSizeInBits() / 8;
    const std::int64_t most =
        std::min<std::int64_t>(kMostFields, run.stride ? std::abs(*run.stride) / size : kMostFields);
    for (auto next = run.members.begin(); next != run.members.end();) {
      SmallVector<Instruction*> fields;
      for (const std::int64_t start = next->first;
           next != run.members.end() && std::ssize(fields) < most && next->first == start + size * std::ssize(fields);
           ++next) {
        fields.push_back(next->second);
      }
      const std::int64_t bytes = size * std::ssize(fields);
      if (fields.size() > 1 && (bytes >= kShortestRecordBytes || run.stride == bytes))
        replace_by_record(fields, target.notes);
    }
  }
}

bool widen_record(Lanes& lanes, Instruction& call) {
  const bool stores = callee_name(&call).starts_with(kStoreRecord);
  if (!stores && !callee_name(&call).starts_with(kLoadRecord)) return false;
  lanes.define(&call, RecordWidener{lanes, cast<CallInst>(call), stores}.widen());
  return true;
}

}  // namespace dc::compiler
