#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/IntegerDivision.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include <cmath>

#include "compiler/ir/group_ops.hpp"
#include "compiler/targets/source/splitter.hpp"

namespace dc::compiler::source {
using namespace llvm;
namespace {

unsigned bits_of(const Value* value) { return value->getType()->getScalarSizeInBits(); }

/// Writes one operation in simpler ones, which may need expanding in turn.
class Expansion : IRBuilder<> {
 public:
  explicit Expansion(Instruction& instruction)
      : IRBuilder(&instruction), type_(instruction.getType()), x_(instruction.getOperand(0)), bits_(bits_of(x_)) {}

  /// Null if there is no way.
  Value* of_intrinsic(IntrinsicInst& call) {
    Value* y = call.arg_size() > 1 ? call.getArgOperand(1) : nullptr;
    if (auto* limit = dyn_cast<MinMaxIntrinsic>(&call))
      return CreateSelect(CreateICmp(limit->getPredicate(), x_, y), x_, y);
    if (auto* checked = dyn_cast<BinaryOpIntrinsic>(&call)) return with_overflow(*checked);
    switch (const Intrinsic::ID id = call.getIntrinsicID()) {
      case Intrinsic::abs: return CreateSelect(CreateIsNeg(x_), CreateNeg(x_), x_);
      case Intrinsic::cttz:
        return CreateUnaryIntrinsic(Intrinsic::ctpop, CreateAnd(CreateNot(x_), CreateSub(x_, like(1))));
      case Intrinsic::ctlz:
      case Intrinsic::ctpop: return count_by_words(id);
      case Intrinsic::bswap: return reversed(8);
      case Intrinsic::bitreverse: return reversed(1);
      case Intrinsic::fshl:
      case Intrinsic::fshr: return funnel(y, CreateURem(call.getArgOperand(2), like(bits_)), id == Intrinsic::fshl);
      case Intrinsic::scmp:
        return CreateSub(CreateZExt(CreateICmpSGT(x_, y), type_), CreateZExt(CreateICmpSLT(x_, y), type_));
      case Intrinsic::ucmp:
        return CreateSub(CreateZExt(CreateICmpUGT(x_, y), type_), CreateZExt(CreateICmpULT(x_, y), type_));
      case Intrinsic::fptosi_sat: return saturated(true);
      case Intrinsic::fptoui_sat: return saturated(false);
      case Intrinsic::is_fpclass: return is_in_class(static_cast<FPClassTest>(cast<ConstantInt>(y)->getZExtValue()));
      case Intrinsic::minimum:
      case Intrinsic::maximum:
        return CreateSelect(CreateFCmpUNO(x_, y), CreateFAdd(x_, y),
                            emit_combine(*this, id == Intrinsic::minimum ? Combine::Min : Combine::Max, x_, y));
      case Intrinsic::ptrmask: {
        Value* address = CreatePtrToInt(x_, y->getType());
        return CreateGEP(getInt8Ty(), x_, CreateSub(CreateAnd(address, y), address));
      }
      case Intrinsic::vector_reduce_add: return reduced([&](Value* a, Value* b) { return CreateAdd(a, b); });
      case Intrinsic::vector_reduce_mul: return reduced([&](Value* a, Value* b) { return CreateMul(a, b); });
      case Intrinsic::vector_reduce_and: return reduced([&](Value* a, Value* b) { return CreateAnd(a, b); });
      case Intrinsic::vector_reduce_or: return reduced([&](Value* a, Value* b) { return CreateOr(a, b); });
      case Intrinsic::vector_reduce_xor: return reduced([&](Value* a, Value* b) { return CreateXor(a, b); });
      case Intrinsic::vector_reduce_smin:
      case Intrinsic::vector_reduce_smax:
      case Intrinsic::vector_reduce_umin:
      case Intrinsic::vector_reduce_umax:
      case Intrinsic::vector_reduce_fmin:
      case Intrinsic::vector_reduce_fmax:
        return reduced(
            [&](Value* a, Value* b) { return CreateBinaryIntrinsic(getMinMaxReductionIntrinsicOp(id), a, b); });
      case Intrinsic::canonicalize:
      case Intrinsic::arithmetic_fence:
      case Intrinsic::expect:
      case Intrinsic::expect_with_probability:
      case Intrinsic::ptr_annotation:
      case Intrinsic::launder_invariant_group: return x_;
      default: return nullptr;
    }
  }

  Value* of_comparison(FCmpInst& comparison) {
    Value* y = comparison.getOperand(1);
    Value* differ = CreateOr(CreateFCmpOLT(x_, y), CreateFCmpOGT(x_, y));
    return comparison.getPredicate() == CmpInst::FCMP_ONE ? differ : CreateNot(differ);
  }

 private:
  Value* reduced(function_ref<Value*(Value*, Value*)> combine) {
    Value* result = CreateExtractElement(x_, std::uint64_t{0});
    for (unsigned i = 1; i < cast<FixedVectorType>(x_->getType())->getNumElements(); ++i)
      result = combine(result, CreateExtractElement(x_, i));
    return result;
  }

  Constant* like(std::uint64_t value) { return ConstantInt::get(x_->getType(), value); }

  Value* count_by_words(Intrinsic::ID id) {
    Value* count = nullptr;
    for (unsigned low = 0; low < bits_; low += 64) {
      Value* word = CreateZExtOrTrunc(CreateLShr(x_, low), getInt64Ty());
      if (id == Intrinsic::ctpop) {
        Value* ones = CreateUnaryIntrinsic(id, word);
        count = low == 0 ? ones : CreateAdd(count, ones);
      } else {
        Value* zeros =
            CreateAdd(CreateBinaryIntrinsic(id, word, getFalse()), getInt64(std::uint64_t{bits_} - low - 64));
        count = low == 0 ? zeros : CreateSelect(CreateIsNull(word), count, zeros);
      }
    }
    return CreateZExtOrTrunc(count, type_);
  }

  Value* reversed(unsigned unit) {
    const unsigned width = PowerOf2Ceil(bits_);
    Value* value = CreateZExt(x_, getIntNTy(width));
    for (unsigned step = unit; step < width; step *= 2) {
      const APInt lower = APInt::getSplat(width, APInt::getLowBitsSet(2 * step, step));
      value = CreateOr(CreateShl(CreateAnd(value, lower), step), CreateAnd(CreateLShr(value, step), lower));
    }
    return CreateTrunc(CreateLShr(value, width - bits_), type_);
  }

  Value* funnel(Value* low, Value* distance, bool left) {
    Value* rest = CreateSub(like(bits_), distance);
    Value* joined = CreateOr(CreateShl(x_, left ? distance : rest), CreateLShr(low, left ? rest : distance));
    return CreateSelect(CreateIsNull(distance), left ? x_ : low, joined);
  }

  Value* with_overflow(BinaryOpIntrinsic& call) {
    Value* y = call.getRHS();
    const Instruction::BinaryOps operation = call.getBinaryOp();
    Value* result = CreateBinOp(operation, x_, y);
    Value* overflows = nullptr;
    if (operation == Instruction::Mul) {
      const auto wide = [&](Value* value) { return CreateIntCast(value, getIntNTy(2 * bits_), call.isSigned()); };
      overflows = CreateICmpNE(CreateMul(wide(x_), wide(y)), wide(result));
    } else if (call.isSigned()) {
      overflows = CreateXor(CreateIsNeg(y),
                            operation == Instruction::Add ? CreateICmpSLT(result, x_) : CreateICmpSGT(result, x_));
    } else {
      overflows = operation == Instruction::Add ? CreateICmpULT(result, x_) : CreateICmpULT(x_, y);
    }
    if (isa<WithOverflowInst>(call)) {
      return CreateInsertValue(CreateInsertValue(PoisonValue::get(type_), result, 0), overflows, 1);
    }
    Value* limit = operation == Instruction::Add ? Constant::getAllOnesValue(type_) : like(0);
    if (call.isSigned()) limit = CreateXor(CreateAShr(x_, bits_ - 1), APInt::getSignedMaxValue(bits_));
    return CreateSelect(overflows, limit, result);
  }

  Value* saturated(bool is_signed) {
    const unsigned bits = type_->getIntegerBitWidth();
    const APInt least = is_signed ? APInt::getSignedMinValue(bits) : APInt::getZero(bits);
    const double beyond = std::ldexp(1.0, static_cast<int>(bits) - (is_signed ? 1 : 0));
    Value* is_high = CreateFCmpOGE(x_, ConstantFP::get(x_->getType(), beyond));
    Value* is_low = CreateFCmpOLE(x_, ConstantFP::get(x_->getType(), is_signed ? -beyond : 0));
    Value* inside = is_signed ? CreateFPToSI(x_, type_) : CreateFPToUI(x_, type_);
    Value* result = CreateSelect(is_high, getInt(~least), CreateSelect(is_low, getInt(least), inside));
    return CreateSelect(CreateFCmpUNO(x_, x_), Constant::getNullValue(type_), result);
  }

  Value* is_in_class(FPClassTest classes) {
    const fltSemantics& format = x_->getType()->getFltSemantics();
    const APInt normal = APFloat::getSmallestNormalized(format).bitcastToAPInt();
    const APInt infinite = APFloat::getInf(format).bitcastToAPInt();
    const APInt quiet = APFloat::getQNaN(format).bitcastToAPInt();
    const APInt sign = APInt::getSignMask(bits_);
    // Each class of a sign is a range of bit patterns, from its own first up to the next one's.
    const std::pair<FPClassTest, APInt> starts[] = {{fcZero, APInt{bits_, 0}},
                                                    {fcSubnormal, APInt{bits_, 1}},
                                                    {fcNormal, normal},
                                                    {fcInf, infinite},
                                                    {fcSNan, infinite + 1},
                                                    {fcQNan, quiet},
                                                    {fcNone, sign}};
    Value* bits = CreateBitCast(x_, getIntNTy(bits_));
    Value* result = getFalse();
    for (std::size_t i = 0; starts[i].first != fcNone; ++i) {
      const auto& [kind, first] = starts[i];
      for (const FPClassTest half : {fcPositive, fcNegative}) {
        if ((classes & kind & (half | fcNan)) == fcNone) continue;
        Value* beyond_first = CreateSub(bits, getInt(half == fcNegative ? first | sign : first));
        result = CreateOr(CreateICmpULT(beyond_first, getInt(starts[i + 1].second - first)), result);
      }
    }
    return result;
  }

  Type* type_;
  Value* x_;  ///< The first operand.
  unsigned bits_;
};

bool is_hint(const IntrinsicInst& call) {
  using namespace Intrinsic;
  if (is_contained({prefetch, stacksave, stackrestore, donothing}, call.getIntrinsicID())) return true;
  return call.isAssumeLikeIntrinsic() && call.getIntrinsicID() != ptr_annotation;
}

/// True if it has changed anything.
bool expand(Instruction& instruction) {
  Value* result = nullptr;
  if (auto* call = dyn_cast<IntrinsicInst>(&instruction)) {
    if (is_hint(*call)) {
      result = call->getType()->isVoidTy() ? nullptr : PoisonValue::get(call->getType());
      result != nullptr ? replace_and_erase(call, result) : (void)call->eraseFromParent();
      return false;
    }
    if (!builtin_name(call->getIntrinsicID()).empty() && (bits_of(call) == 32 || bits_of(call) == 64)) return false;
    if (!call->arg_empty()) result = Expansion{*call}.of_intrinsic(*call);
    if (result == nullptr) refuse(*call);
  } else if (auto* comparison = dyn_cast<FCmpInst>(&instruction)) {
    if (!is_contained({CmpInst::FCMP_ONE, CmpInst::FCMP_UEQ}, comparison->getPredicate())) return false;
    result = Expansion{instruction}.of_comparison(*comparison);
  } else if (isa<SIToFPInst, UIToFPInst, FPToSIInst, FPToUIInst>(instruction) &&
             std::max(bits_of(&instruction), bits_of(instruction.getOperand(0))) > 64) {
    refuse(instruction);  // Only an optimisation can have made it, since the front ends take none.
  } else if (instruction.isIntDivRem() && bits_of(&instruction) > 64) {
    auto* division = cast<BinaryOperator>(&instruction);
    const bool is_quotient = is_contained({Instruction::SDiv, Instruction::UDiv}, division->getOpcode());
    return is_quotient ? expandDivision(division) : expandRemainder(division);
  } else {
    return false;
  }
  replace_and_erase(&instruction, result);
  return true;
}

}  // namespace

StringRef builtin_name(Intrinsic::ID id) {
  using namespace Intrinsic;
  if (id == smin || id == umin) return "min";
  if (id == smax || id == umax) return "max";
  if (id == Intrinsic::minnum || id == Intrinsic::maxnum) return id == Intrinsic::minnum ? "fmin" : "fmax";
  if (id == ctlz || id == ctpop) return id == ctlz ? "clz" : "popcount";
  if (id == Intrinsic::nearbyint || id == Intrinsic::roundeven) return "rint";
  using Names = std::initializer_list<ID>;
  const Names as_in_c = {Intrinsic::sqrt,  Intrinsic::fabs,  Intrinsic::fma,  Intrinsic::floor,   Intrinsic::ceil,
                         Intrinsic::trunc, Intrinsic::round, Intrinsic::rint, Intrinsic::copysign};
  return is_contained(as_in_c, id) ? getBaseName(id).split('.').second : "";
}

void expand_operations(Function& kernel) {
  for (bool changed = true; changed;) {
    changed = false;
    for (Instruction* instruction : in_order(kernel)) changed = expand(*instruction) || changed;
  }
}

}  // namespace dc::compiler::source
