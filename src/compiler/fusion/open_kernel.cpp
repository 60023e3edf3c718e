#include "compiler/fusion/open_kernel.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/compile_error.hpp"
#include "compiler/ir/group_ops.hpp"
#include "compiler/passes/passes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

/// None of these makes an operation of a new kind, which the targets that write source could not take.
constexpr StringLiteral kExposeAddresses =
    "sroa,early-cse,instsimplify,simplifycfg<no-speculate-blocks>,loop-mssa(licm,loop-rotate,licm),"
    "loop(loop-unroll-full),sroa,early-cse,instsimplify,simplifycfg<no-speculate-blocks>,adce,loop-simplify";

/// Points each use of `block`, which lies `offset` bytes into the scalars, at the argument for its parameter. False if
/// one is in doubt.
bool split_scalars(Value& block, std::uint64_t offset, const Signature& signature, Function& open) {
  bool is_sure = true;
  for (Use& use : make_early_inc_range(block.uses())) {
    auto* user = cast<Instruction>(use.getUser());
    auto* step = dyn_cast<GetElementPtrInst>(user);
    if (APInt distance{64, 0}; step != nullptr && step->accumulateConstantOffset(open.getDataLayout(), distance)) {
      is_sure = split_scalars(*step, offset + distance.getZExtValue(), signature, open) && is_sure;
      step->eraseFromParent();
      continue;
    }
    const auto holds = [&](const Parameter& each) { return offset - each.offset < each.scalar_bytes(); };
    const auto ends = [&](const Parameter& each) {
      return offset == each.offset + each.scalar_bytes() && each.kind == Parameter::Kind::Value &&
             each.type.scalar == Scalar::None;
    };
    const auto parameter = find_if(signature.parameters, holds);
    // The end of an array in one struct may be the start of the next parameter.
    if (parameter == signature.parameters.end() ||
        (!isa<LoadInst, MemTransferInst>(user) && any_of(signature.parameters, ends))) {
      use.set(PoisonValue::get(block.getType()));
      is_sure = false;
      continue;
    }
    IRBuilder<> builder{open.getContext()};
    builder.SetInsertPointPastAllocas(&open);
    Argument* start = open.getArg(signature.binding_count + (parameter - signature.parameters.begin()));
    use.set(builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), start, offset - parameter->offset));
  }
  return is_sure;
}

void separate_parameters(Function& kernel, const Signature& signature, OpenKernel& result) {
  LLVMContext& context = kernel.getContext();
  const SmallVector<Type*> pointers(signature.binding_count + signature.parameters.size(),
                                    PointerType::getUnqual(context));
  Function* open = Function::Create(FunctionType::get(Type::getVoidTy(context), pointers, false),
                                    GlobalValue::ExternalLinkage, "dc_member", kernel.getParent());
  open->setDoesNotThrow();
  open->setMustProgress();
  open->splice(open->begin(), &kernel);
  open->setSubprogram(kernel.getSubprogram());
  for (unsigned i = 0; i < signature.binding_count; ++i) kernel.getArg(i)->replaceAllUsesWith(open->getArg(i));
  for (const auto [index, parameter] : enumerate(signature.parameters)) {
    AttrBuilder attributes{context};
    attributes.addAttribute(Attribute::NoAlias).addAttribute(Attribute::ReadOnly).addAttribute(Attribute::NoUndef);
    attributes.addDereferenceableAttr(parameter.scalar_bytes());
    attributes.addAlignmentAttr(parameter.kind == Parameter::Kind::Value ? parameter.type.alignment : 8);
    open->getArg(signature.binding_count + index)->addAttrs(attributes);
  }
  result.function = open;
  result.points_into_arguments = !split_scalars(*kernel.getArg(signature.binding_count), 0, signature, *open);
  kernel.eraseFromParent();
}

class AccessFinder {
 public:
  AccessFinder(Function& kernel, unsigned bindings) : layout_(kernel.getDataLayout()), bindings_(bindings) {
    for (Instruction& instruction : instructions(kernel)) visit(instruction);
  }

  std::vector<BufferAccess> found;

 private:
  void visit(Instruction& step) {
    const bool is_plain = !step.isAtomic() && !step.isVolatile();
    const auto size = [&](const Value* value) { return layout_.getTypeStoreSize(value->getType()).getFixedValue(); };
    if (isa<LoadInst>(step)) return add(step.getOperandUse(0), size(&step), false, is_plain);
    if (isa<StoreInst>(step)) return add(step.getOperandUse(1), size(step.getOperand(0)), true, is_plain);
    if (isa<AtomicRMWInst, AtomicCmpXchgInst>(step)) {
      return add(step.getOperandUse(0), size(step.getOperand(1)), true, false);
    }
    if (auto* block = dyn_cast<MemIntrinsic>(&step)) {
      const auto* length = dyn_cast<ConstantInt>(block->getLength());
      const std::uint64_t bytes = length != nullptr ? length->getZExtValue() : 0;
      if (isa<MemTransferInst>(block)) add(step.getOperandUse(1), bytes, false, is_plain);
      return add(step.getOperandUse(0), bytes, true, is_plain);
    }
    if (!isa<CallInst>(step) || !step.mayReadOrWriteMemory() || step.isLifetimeStartOrEnd()) return;
    for (Use& argument : cast<CallInst>(step).args()) {
      if (argument->getType()->isPtrOrPtrVectorTy()) add(argument, 0, true, false);
    }
  }

  void add(Use& pointer, std::uint64_t bytes, bool writes, bool is_plain) {
    SmallVector<const Value*> objects;
    getUnderlyingObjects(pointer, objects, nullptr, 0);
    const auto is_known = [](const Value* object) {
      return isa<Argument, AllocaInst, GlobalVariable, ConstantPointerNull, UndefValue>(object) ||
             callee_name(object) == kLaunchShared;
    };
    const bool may_be_any = !all_of(objects, is_known);
    for (unsigned binding = 0; binding < bindings_; ++binding) {
      const Argument* start = cast<Instruction>(pointer.getUser())->getFunction()->getArg(binding);
      if (may_be_any || is_contained(objects, start)) {
        found.push_back({&pointer, binding, !may_be_any && objects.size() == 1, bytes, writes, is_plain});
      }
    }
  }

  const DataLayout& layout_;
  const unsigned bindings_;
};

}  // namespace

OpenKernel open_kernel(const bundle::Bundle& source, const bundle::Kernel& kernel, LLVMContext& context) {
  const Signature& signature = kernel.signature;
  OpenKernel open{read_kernel_ir(source.ir, source.ir_version, context, signature.name), nullptr, {}};
  const auto found = find_if(*open.module, [&](const Function& each) {
    return each.getFnAttribute(kKernelAttribute).getValueAsString() == signature.name;
  });
  if (found == open.module->end() || found->arg_size() != signature.binding_count + 1) {
    throw CompileError("the bundle's IR does not match its kernel '" + signature.name + "'");
  }
  separate_parameters(*found, signature, open);
  keep_reachable(*open.module, {open.function});
  for (CallInst* call : calls_in(*open.function)) {
    if (callee_name(call) == kBounds) replace_and_erase(call, call->getArgOperand(0));
  }
  // What is constant for one launch may be written by the launch that it is fused with.
  for (Instruction& step : instructions(*open.function)) step.setMetadata(LLVMContext::MD_invariant_load, nullptr);
  run_llvm_passes(*open.function, kExposeAddresses);
  split_chosen_loads(*open.function);
  run_llvm_passes(*open.function, "adce,sroa,early-cse,loop-simplify");
  open.accesses = AccessFinder{*open.function, signature.binding_count}.found;
  return open;
}

}  // namespace dc::compiler
