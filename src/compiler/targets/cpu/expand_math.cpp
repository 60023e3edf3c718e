/// `exp` and `log` of `float`, each within one unit in the last place. The polynomials have the least greatest relative
/// error over their intervals, with each coefficient rounded before the higher ones were fitted.
#include "compiler/ir/math.hpp"
#include "compiler/targets/cpu/cpu_passes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

constexpr float kLn2 = 0x1.62e43p-1f;
constexpr float kLn2Excess = 0x1.05c61p-29f;  ///< By which that is too large.
constexpr int kFractionBits = 23;
constexpr int kExponentBias = 127;

class MathWriter {
 public:
  explicit MathWriter(CallInst& call)
      : builder_(&call), real_(call.getType()), whole_(real_->getWithNewType(builder_.getInt32Ty())) {}

  /// x = n ln 2 + r, with r up to ln 2 / 2.
  Value* exp(Value* x) {
    constexpr float kRounder = 0x1.8p23f;  // Leaves a whole number in the low bits of a sum.
    x = builder_.CreateFreeze(x);
    x = builder_.CreateSelect(builder_.CreateFCmpOGT(real(-104), x), real(-104), x);
    x = builder_.CreateSelect(builder_.CreateFCmpOLT(real(89), x), real(89), x);
    Value* rounded = fma(x, real(0x1.715476p+0f), real(kRounder));
    Value* n = builder_.CreateFSub(rounded, real(kRounder));
    Value* r = fma(n, real(kLn2Excess), fma(n, real(-kLn2), x));
    Value* power =
        polynomial(r, {0x1.6a4ef0p-10f, 0x1.123982p-7f, 0x1.5558aep-5f, 0x1.555492p-3f, 0x1.fffffcp-2f, 1, 1});
    // In two steps, since 2^n alone may not be a float where the result is.
    Value* exponent = builder_.CreateSub(bits(rounded), bits(real(kRounder)));
    Value* half = builder_.CreateAShr(exponent, 1);
    return builder_.CreateFMul(builder_.CreateFMul(power, two_to(half)), two_to(builder_.CreateSub(exponent, half)));
  }

  /// x = 2^n (1 + f), with 1 + f from the root of a half to that of two.
  Value* log(Value* x) {
    x = builder_.CreateFreeze(x);
    Value* is_tiny = builder_.CreateFCmpOLT(x, real(0x1p-126f));
    Value* normal = bits(builder_.CreateFMul(x, builder_.CreateSelect(is_tiny, real(0x1p23f), real(1))));
    Value* exponent = builder_.CreateAShr(builder_.CreateSub(normal, bits(real(0x1.6a09e6p-1f))), kFractionBits);
    Value* scaled = builder_.CreateSub(normal, builder_.CreateShl(exponent, kFractionBits));
    Value* f = builder_.CreateFSub(builder_.CreateBitCast(scaled, real_), real(1));
    Value* n = builder_.CreateFSub(builder_.CreateSIToFP(exponent, real_),
                                   builder_.CreateSelect(is_tiny, real(kFractionBits), real(0)));
    Value* rest = polynomial(f, {-0x1.383ebcp-4f, 0x1.087e60p-3f, -0x1.0f4f0ep-3f, 0x1.226b2ap-3f, -0x1.542402p-3f,
                                 0x1.99a428p-3f, -0x1.000438p-2f, 0x1.555550p-2f, -0x1.fffff8p-2f});
    Value* result = fma(n, real(kLn2), fma(builder_.CreateFMul(rest, f), f, f));
    result = builder_.CreateSelect(builder_.CreateFCmpOLT(x, ConstantFP::getInfinity(real_)), result, x);
    Value* outside = builder_.CreateSelect(builder_.CreateFCmpOEQ(x, real(0)), ConstantFP::getInfinity(real_, true),
                                           ConstantFP::getQNaN(real_));
    return builder_.CreateSelect(builder_.CreateFCmpOLE(x, real(0)), outside, result);
  }

 private:
  Value* real(float value) const { return ConstantFP::get(real_, value); }
  Value* bits(Value* value) { return builder_.CreateBitCast(value, whole_); }
  Value* fma(Value* a, Value* b, Value* c) { return builder_.CreateIntrinsic(Intrinsic::fma, {real_}, {a, b, c}); }

  Value* two_to(Value* exponent) {
    Value* biased = builder_.CreateAdd(exponent, ConstantInt::get(whole_, kExponentBias));
    return builder_.CreateBitCast(builder_.CreateShl(biased, kFractionBits), real_);
  }

  /// The highest coefficient comes first.
  Value* polynomial(Value* x, ArrayRef<float> coefficients) {
    Value* sum = real(coefficients.front());
    for (const float coefficient : coefficients.drop_front()) sum = fma(sum, x, real(coefficient));
    return sum;
  }

  IRBuilder<> builder_;
  Type* real_;
  Type* whole_;
};

}  // namespace

void expand_math(Function& entry) {
  for (CallInst* call : calls_in(entry)) {
    const MathFunction* function = as_math(call);
    if (function == nullptr || !call->getType()->getScalarType()->isFloatTy()) continue;
    if (function->name == "exp") replace_and_erase(call, MathWriter{*call}.exp(call->getArgOperand(0)));
    if (function->name == "log") replace_and_erase(call, MathWriter{*call}.log(call->getArgOperand(0)));
  }
}

}  // namespace dc::compiler
