#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <set>

#include "bundle/print_format.hpp"
#include "compiler/ir/kernel_ir.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/passes/user_lines.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

using bundle::FormatError;
using bundle::FormatPiece;
using Takes = FormatPiece::Takes;

constexpr StringLiteral kLibraryPrefix = "dc.c.";
constexpr StringLiteral kPuts = "dc.c.puts";
constexpr StringLiteral kPutchar = "dc.c.putchar";
constexpr StringLiteral kAddress = "dc.printf.address";

bool prints(const CallInst* call) {
  const StringRef name = callee_name(call);
  return name == "dc.printf" || name.starts_with(kLibraryPrefix);
}

std::string describe_argument(const Value* argument) {
  const Type* type = argument->getType();
  if (type->isIntegerTy(32)) return "an int; use %d or %u";
  if (type->isIntegerTy(64)) return "a 64-bit integer; use %ld or %lu";
  if (type->isFloatingPointTy()) return "a floating-point number; use %f or %g";
  if (callee_name(argument) == kAddress) return "a pointer to something other than char; use %p";
  return type->isPointerTy() ? "a pointer; use %s or %p" : "a class; pass its members, or convert it to a number";
}

/// Turns one call into a `kPrint`. `plain` is the same call in a function whose variables are not in memory.
class PrintCall {
 public:
  PrintCall(CallInst& call, const CallInst& plain) : call_(call), plain_(plain), builder_(&call) {}

  /// Throws `FormatError`.
  void rewrite(std::vector<std::string>& formats) {
    const std::string format = take_format();
    const auto index = static_cast<std::size_t>(find(formats, format) - formats.begin());
    if (index == formats.size()) formats.push_back(format);
    operands_ = {builder_.getInt32(index)};
    for (const FormatPiece& piece : bundle::parse_format(format)) convert(piece);
    if (next_ < call_.arg_size()) throw FormatError{"printf has more arguments than its format uses"};

    auto* type = FunctionType::get(builder_.getVoidTy(), {builder_.getInt32Ty()}, true);
    builder_.CreateCall(call_.getModule()->getOrInsertFunction(kPrint, type), operands_)->setDoesNotThrow();
    const bool is_putchar = callee_name(&call_) == kPutchar;
    replace_and_erase(&call_, is_putchar ? builder_.CreateAnd(call_.getArgOperand(0), 255) : builder_.getInt32(0));
  }

 private:
  std::string take_format() {
    if (callee_name(&call_) == kPuts) return "%s\n";
    if (callee_name(&call_) == kPutchar) return "%c";
    StringRef format;
    if (!getConstantStringInfo(plain_.getArgOperand(next_++), format)) {
      throw FormatError{"the format of printf must be a string literal; print other strings with %s"};
    }
    return format.str();
  }

  Value* take(const FormatPiece& piece, const char* needed, function_ref<bool(const Value*)> fits) {
    if (next_ == call_.arg_size()) throw FormatError{"printf has no argument for '" + piece.spelled + "'"};
    const Value* argument = plain_.getArgOperand(next_);
    const bool is_class = call_.isByValArgument(next_);
    if (is_class || !fits(argument)) {
      throw FormatError{"'" + piece.spelled + "' needs " + needed + ", but its argument is " +
                        (is_class ? "a class; pass its members" : describe_argument(argument))};
    }
    return call_.getArgOperand(next_++);
  }

  Value* take_integer(const FormatPiece& piece, unsigned bits) {
    Value* number = take(piece, bits == 64 ? "a 64-bit integer" : "an int",
                         [&](const Value* value) { return value->getType()->isIntegerTy(bits); });
    return operands_.emplace_back(builder_.CreateSExt(number, builder_.getInt64Ty()));
  }

  void convert(const FormatPiece& piece) {
    Type* word = builder_.getInt64Ty();
    if (piece.width == FormatPiece::kFromArgument) take_integer(piece, 32);
    Value* precision = piece.precision == FormatPiece::kFromArgument ? take_integer(piece, 32)
                                                                     : ConstantInt::getSigned(word, piece.precision);
    const auto is_pointer = [](const Value* value) { return value->getType()->isPointerTy(); };
    if (piece.takes == Takes::Integer) {
      take_integer(piece, std::max(piece.bits, 32));
    } else if (piece.takes == Takes::Real) {
      Value* real = take(piece, "a floating-point number",
                         [](const Value* value) { return value->getType()->isFloatingPointTy(); });
      operands_.push_back(builder_.CreateBitCast(builder_.CreateFPExt(real, builder_.getDoubleTy()), word));
    } else if (piece.takes == Takes::Pointer) {
      operands_.push_back(builder_.CreatePtrToInt(take(piece, "a pointer", is_pointer), word));
    } else if (piece.takes == Takes::String) {
      operands_.push_back(take(
          piece, "a string", [&](const Value* value) { return is_pointer(value) && callee_name(value) != kAddress; }));
      // A negative precision is as none, and is large without its sign.
      operands_.push_back(
          builder_.CreateBinaryIntrinsic(Intrinsic::umin, precision, builder_.getInt64(bundle::kLongestField)));
    }
  }

  CallInst& call_;
  const CallInst& plain_;
  IRBuilder<> builder_;
  unsigned next_ = 0;
  SmallVector<Value*> operands_;
};

}  // namespace

void name_print_functions(Module& module) {
  IRBuilder<> types{module.getContext()};
  Type* integer = types.getInt32Ty();
  for (const auto& [name, type] : {std::pair{"printf", FunctionType::get(integer, {types.getPtrTy()}, true)},
                                   {"puts", FunctionType::get(integer, {types.getPtrTy()}, false)},
                                   {"putchar", FunctionType::get(integer, {integer}, false)}}) {
    Function* function = module.getFunction(name);
    // The C library's header may give an inline body.
    if (function == nullptr || !function->isDeclarationForLinker() || function->getFunctionType() != type) continue;
    function->deleteBody();
    function->setName(kLibraryPrefix + name);
  }
}

std::vector<std::string> number_prints(Function& wrapper, Diagnostics& diagnostics) {
  std::vector<std::string> formats;
  if (none_of(calls_in(wrapper), prints)) return formats;
  // So that the verdict is the same at level 0, where a literal reaches the call through variables.
  ValueToValueMapTy copies;
  Function* plain = CloneFunction(&wrapper, copies);
  run_llvm_passes(*plain, "sroa");

  std::set<std::string> reported;
  for (CallInst* call : calls_in(wrapper)) {
    if (!prints(call)) continue;
    try {
      PrintCall{*call, *cast<CallInst>(copies[call])}.rewrite(formats);
    } catch (const FormatError& error) {
      const DILocation* where = users_frame(call->getDebugLoc(), diagnostics);
      if (reported.insert(diagnostics.describe(where) + error.what()).second) diagnostics.error(where, error.what());
    }
  }
  plain->eraseFromParent();
  for (CallInst* call : calls_in(wrapper)) {
    if (callee_name(call) == kAddress) replace_and_erase(call, call->getArgOperand(0));
  }
  return formats;
}

}  // namespace dc::compiler
