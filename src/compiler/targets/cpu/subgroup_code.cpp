#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsX86.h>

#include "compiler/targets/cpu/cpu_passes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

unsigned width_of(const Value* vector) { return cast<FixedVectorType>(vector->getType())->getNumElements(); }

Value* part_of(IRBuilderBase& builder, Value* vector, unsigned first, unsigned count) {
  return builder.CreateShuffleVector(vector, createSequentialMask(first, count, 0));
}

/// Each lane gets the value `distance` below it, or that of `fill`.
Value* from_below(IRBuilderBase& builder, Value* values, unsigned distance, Value* fill) {
  const unsigned width = width_of(values);
  return builder.CreateShuffleVector(fill, values, createSequentialMask(width - distance, width, 0));
}

/// Each lane of `sources` is below `kSubgroupSize`.
Value* permute(IRBuilderBase& builder, Value* values, Value* sources, const Isa* isa) {
  if (const auto* known = dyn_cast<Constant>(sources)) {
    SmallVector<int> picks;
    ShuffleVectorInst::getShuffleMask(known, picks);
    return builder.CreateShuffleVector(values, picks);
  }
  const unsigned lanes = isa != nullptr ? isa->register_bits / 32 : 0;
  SmallVector<Value*> pieces;
  if (lanes == 16) {
    for (const unsigned first : {0, 16}) {
      pieces.push_back(builder.CreateIntrinsic(
          Intrinsic::x86_avx512_vpermi2var_d_512, {},
          {part_of(builder, values, 0, 16), part_of(builder, sources, first, 16), part_of(builder, values, 16, 16)}));
    }
    return concatenateVectors(builder, pieces);
  }
  if (lanes == 8) {
    for (unsigned first = 0; first < kSubgroupSize; first += 8) {
      Value* wanted = part_of(builder, sources, first, 8);
      Value* piece = nullptr;
      for (unsigned from = 0; from < kSubgroupSize; from += 8) {
        Value* picked =
            builder.CreateIntrinsic(Intrinsic::x86_avx2_permd, {}, {part_of(builder, values, from, 8), wanted});
        Value* is_earlier = builder.CreateICmpSLT(wanted, ConstantInt::get(wanted->getType(), from));
        piece = piece != nullptr ? builder.CreateSelect(is_earlier, piece, picked) : picked;
      }
      pieces.push_back(piece);
    }
    return concatenateVectors(builder, pieces);
  }
  Value* result = values;
  for (unsigned lane = 0; lane < kSubgroupSize; ++lane) {
    Value* picked = builder.CreateExtractElement(values, builder.CreateExtractElement(sources, lane));
    result = builder.CreateInsertElement(result, picked, lane);
  }
  return result;
}

Value* shuffle(IRBuilderBase& builder, Value* mask, Value* values, Value* sources, const Isa* isa) {
  Type* type = sources->getType();
  const bool is_full = llvm::isa<Constant>(mask) && cast<Constant>(mask)->isAllOnesValue();
  Value* lanes = is_full ? builder.getInt32(~0U) : builder.CreateBitCast(mask, builder.getInt32Ty());
  const auto takes_part = [&](Value* source, Value* all) {
    Value* bit = builder.CreateAnd(builder.CreateLShr(all, builder.CreateAnd(source, kSubgroupSize - 1)), 1);
    return builder.CreateAnd(builder.CreateIsNotNull(bit),
                             builder.CreateICmpULT(source, ConstantInt::get(source->getType(), kSubgroupSize)));
  };
  if (Value* source = getSplatValue(sources)) {
    source = builder.CreateFreeze(source);
    Value* picked = builder.CreateExtractElement(values, builder.CreateAnd(source, kSubgroupSize - 1));
    return builder.CreateSelect(takes_part(source, lanes), builder.CreateVectorSplat(kSubgroupSize, picked), values);
  }
  if (!isa_and_present<ConstantDataVector>(sources)) sources = builder.CreateFreeze(sources);
  Value* picked = permute(builder, values, builder.CreateAnd(sources, ConstantInt::get(type, kSubgroupSize - 1)), isa);
  return builder.CreateSelect(takes_part(sources, builder.CreateVectorSplat(kSubgroupSize, lanes)), picked, values);
}

}  // namespace

Value* emit_reduction(IRBuilderBase& builder, Combine combine, Value* values) {
  for (unsigned half = width_of(values) / 2; half > 0; half /= 2) {
    Value* lower = part_of(builder, values, 0, half);
    values = emit_combine(builder, combine, lower, part_of(builder, values, half, half));
  }
  return builder.CreateExtractElement(values, std::uint64_t{0});
}

Value* emit_prefix_sum(IRBuilderBase& builder, Value* values) {
  Type* type = values->getType();
  Value* sums = values;
  for (unsigned distance = 1; distance < width_of(values); distance *= 2) {
    sums =
        emit_combine(builder, Combine::Add, sums, from_below(builder, sums, distance, identity_of(Combine::Add, type)));
  }
  return type->isIntOrIntVectorTy() ? builder.CreateSub(sums, values)
                                    : from_below(builder, sums, 1, Constant::getNullValue(type));
}

Value* emit_subgroup_op(IRBuilderBase& builder, SubgroupOp operation, Value* mask, Value* value, Value* source,
                        const Isa* isa) {
  Type* type = value->getType();
  value = builder.CreateFreeze(value);
  const auto or_else = [&](Value* neutral) { return builder.CreateSelect(mask, value, neutral); };
  switch (operation.kind) {
    case SubgroupOp::Kind::Ballot:
      return builder.CreateBitCast(or_else(Constant::getNullValue(type)), builder.getInt32Ty());
    case SubgroupOp::Kind::Shuffle: return shuffle(builder, mask, value, source, isa);
    case SubgroupOp::Kind::Reduce:
      return emit_reduction(builder, operation.combine, or_else(identity_of(operation.combine, type)));
    case SubgroupOp::Kind::Scan: return emit_prefix_sum(builder, or_else(Constant::getNullValue(type)));
  }
  return nullptr;
}

}  // namespace dc::compiler
