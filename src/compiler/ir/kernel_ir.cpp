#include "compiler/ir/kernel_ir.hpp"

#include <dotcompute/code_abi.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/ConstantRange.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>

#include "compiler/compile_error.hpp"
#include "compiler/ir/group_ops.hpp"
#include "compiler/ir/inline_ptx.hpp"
#include "compiler/ir/math.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

constexpr StringLiteral kPositionNames[] = {"dc.global_id",   "dc.local_id",  "dc.group_id",       "dc.group_size",
                                            "dc.group_count", "dc.grid_size", "dc.full_group_size"};
static_assert(std::size(kPositionNames) == kPositionCount);

[[noreturn]] void reject(const GlobalValue& where, const Twine& problem) {
  throw CompileError(("invalid kernel IR: '" + where.getName() + "' " + problem).str());
}

void verify_call(const Function& kernel, const CallBase& call) {
  if (is_inline_ptx(call)) return;
  const Function* callee = call.getCalledFunction();
  if (!isa<CallInst>(call) || callee == nullptr) reject(kernel, "has a call that is indirect or may unwind");
  if (is_inexact_intrinsic(callee->getIntrinsicID())) reject(kernel, "lets LLVM fold " + callee->getName());
  const bool allowed = (callee->isIntrinsic() && !callee->isTargetIntrinsic()) || callee->getName() == kTrap ||
                       as_position(&call) || as_math(&call) != nullptr || callee->getName().starts_with(kMultiplyAdd) ||
                       callee->getName() == kBounds || callee->getName() == kPrint || callee->getName() == kIsNative ||
                       callee->getName() == kClock || is_group_call(call);
  if (!allowed) reject(kernel, "calls " + callee->getName());
}

void verify_kernel(const Function& kernel) {
  if (!kernel.hasFnAttribute(kKernelAttribute)) reject(kernel, "is not a kernel");
  if (!kernel.getReturnType()->isVoidTy() || kernel.arg_empty() ||
      !all_of(kernel.args(), [](const Argument& argument) { return argument.getType()->isPointerTy(); })) {
    reject(kernel, "does not take bindings and a scalar block");
  }
  for (const Instruction& instruction : instructions(kernel)) {
    if (const auto* call = dyn_cast<CallBase>(&instruction)) verify_call(kernel, *call);
    if (const auto* slot = dyn_cast<AllocaInst>(&instruction); slot != nullptr && !slot->isStaticAlloca()) {
      reject(kernel, "has a stack object of unknown size");
    }
  }
}

[[noreturn]] void refuse_bitcode(llvm::Error error) {
  throw CompileError("cannot read the kernel IR: " + toString(std::move(error)));
}

/// A module may hold a thousand kernels, whose bodies are then never parsed.
std::unique_ptr<Module> read_one(std::string_view bitcode, LLVMContext& context, StringRef kernel) {
  Expected<std::unique_ptr<Module>> module = getLazyBitcodeModule(MemoryBufferRef{bitcode, "kernels"}, context);
  if (!module) refuse_bitcode(module.takeError());
  for (Function& function : **module) {
    const Attribute name = function.getFnAttribute(kKernelAttribute);
    if (!name.isValid() || name.getValueAsString() == kernel) continue;
    function.deleteBody();
    function.setComdat(nullptr);
  }
  if (llvm::Error error = (*module)->materializeAll()) refuse_bitcode(std::move(error));
  return std::move(*module);
}

}  // namespace

Function* declare_pure(Module& module, const Twine& name, Type* result, ArrayRef<Type*> parameters) {
  auto* function =
      cast<Function>(module.getOrInsertFunction(name.str(), FunctionType::get(result, parameters, false)).getCallee());
  function->setDoesNotAccessMemory();
  function->setDoesNotThrow();
  function->setWillReturn();
  function->setNoSync();
  function->setSpeculatable();
  return function;
}

Function* declare_position(Module& module, Position position) {
  LLVMContext& context = module.getContext();
  Function* function = declare_pure(module, kPositionNames[static_cast<int>(position)], Type::getInt64Ty(context),
                                    {Type::getInt32Ty(context)});
  const bool is_size = position >= Position::GroupSize;
  const bool is_within_group =
      position == Position::LocalId || position == Position::GroupSize || position == Position::FullGroupSize;
  const ConstantRange range{APInt{64, is_size ? 1U : 0U}, APInt::getOneBitSet(64, is_within_group ? 31 : 63)};
  function->addRetAttr(Attribute::get(context, Attribute::Range, range));
  function->addRetAttr(Attribute::NoUndef);
  return function;
}

Value* emit_position(IRBuilderBase& builder, Position position, unsigned axis) {
  return builder.CreateCall(declare_position(*builder.GetInsertBlock()->getModule(), position),
                            {builder.getInt32(axis)});
}

std::optional<PositionQuery> as_position(const Value* value) {
  const auto* name = find(kPositionNames, callee_name(value));
  if (name == std::end(kPositionNames)) return std::nullopt;
  const auto* axis = dyn_cast<ConstantInt>(cast<CallBase>(value)->getArgOperand(0));
  if (axis == nullptr || axis->getZExtValue() > 2) return std::nullopt;
  return PositionQuery{static_cast<Position>(name - kPositionNames), static_cast<unsigned>(axis->getZExtValue())};
}

Function* declare_trap(Module& module) {
  LLVMContext& context = module.getContext();
  auto* trap = cast<Function>(
      module.getOrInsertFunction(kTrap, Type::getVoidTy(context), Type::getInt32Ty(context)).getCallee());
  trap->setDoesNotReturn();
  trap->setDoesNotThrow();
  trap->addFnAttr(Attribute::Cold);
  return trap;
}

StringRef callee_name(const Value* value) {
  const auto* call = dyn_cast<CallBase>(value);
  const auto* callee = call != nullptr ? dyn_cast<Function>(call->getCalledOperand()) : nullptr;
  return callee != nullptr ? callee->getName() : "";
}

SmallVector<CallInst*> calls_in(Function& function) {
  SmallVector<CallInst*> calls;
  for (Instruction& instruction : instructions(function)) {
    if (auto* call = dyn_cast<CallInst>(&instruction)) calls.push_back(call);
  }
  return calls;
}

void replace_and_erase(Instruction* old, Value* replacement) {
  old->replaceAllUsesWith(replacement);
  old->eraseFromParent();
}

void describe_scalars(Argument& scalars, std::uint32_t bytes) {
  scalars.setName("scalars");
  AttrBuilder attributes{scalars.getContext()};
  attributes.addAttribute(Attribute::NoAlias).addAttribute(Attribute::ReadOnly).addAttribute(Attribute::NoUndef);
  attributes.addDereferenceableAttr(bytes).addAlignmentAttr(DC_SCALAR_ALIGNMENT);
  scalars.addAttrs(attributes);
}

void open_artificial_scope(Function& outer, const Function& inner, IRBuilderBase& builder) {
  const DISubprogram* source = inner.getSubprogram();
  if (source == nullptr) return;
  DIBuilder debug{*outer.getParent(), true, source->getUnit()};
  DISubprogram* scope = debug.createFunction(source->getFile(), outer.getName(), "", source->getFile(), 0,
                                             debug.createSubroutineType(debug.getOrCreateTypeArray({})), 0,
                                             DINode::FlagArtificial, DISubprogram::SPFlagDefinition);
  debug.finalizeSubprogram(scope);
  outer.setSubprogram(scope);
  builder.SetCurrentDebugLocation(DILocation::get(outer.getContext(), 0, 0, scope));
}

std::uint64_t private_bytes(const Function& kernel) {
  std::uint64_t bytes = 0;
  for (const Instruction& instruction : kernel.getEntryBlock()) {
    if (const auto* slot = dyn_cast<AllocaInst>(&instruction)) {
      bytes += slot->getAllocationSize(kernel.getDataLayout()).value_or(TypeSize::getZero());
    }
  }
  return bytes;
}

void verify_llvm_ir(const Module& module, std::string_view stage) {
  std::string problems;
  raw_string_ostream stream{problems};
  if (verifyModule(module, &stream)) {
    throw CompileError("internal fault: invalid IR after " + std::string{stage} + ": " + problems.substr(0, 2000));
  }
}

void verify_kernel_ir(Module& module) {
  verify_llvm_ir(module, "the front end");
  for (const GlobalVariable& global : module.globals()) {
    if (global.isConstant() == is_shared_variable(&global) || !global.hasInitializer())
      reject(global, "is not a constant, or a variable that a group shares");
  }
  for (const Function& function : module) {
    if (!function.isDeclaration()) verify_kernel(function);
  }
}

std::string write_bitcode(const Module& module) {
  std::string bitcode;
  raw_string_ostream stream{bitcode};
  WriteBitcodeToFile(module, stream);
  return bitcode;
}

std::unique_ptr<Module> read_bitcode(std::string_view bitcode, LLVMContext& context) {
  Expected<std::unique_ptr<Module>> module = parseBitcodeFile(MemoryBufferRef{bitcode, "kernels"}, context);
  if (!module) refuse_bitcode(module.takeError());
  return std::move(*module);
}

std::unique_ptr<Module> read_kernel_ir(std::string_view bitcode, std::uint32_t version, LLVMContext& context,
                                       std::string_view kernel) {
  if (version != kIrVersion) {
    throw CompileError("the bundle holds kernel IR of version " + std::to_string(version) +
                       ", but this compiler reads version " + std::to_string(kIrVersion));
  }
  std::unique_ptr<Module> module = kernel.empty() ? read_bitcode(bitcode, context) : read_one(bitcode, context, kernel);
  verify_kernel_ir(*module);
  return module;
}

}  // namespace dc::compiler
