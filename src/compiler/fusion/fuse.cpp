/// Makes one kernel of several. The runtime has proved that this changes no result.
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/compile_error.hpp"
#include "compiler/fusion/fusion.hpp"
#include "compiler/fusion/open_kernel.hpp"
#include "compiler/passes/passes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

constexpr Align kPrivateAlignment = Align::Constant<16>();
constexpr std::uint32_t kNoTrap = 0xFFFFFFFD;

constexpr StringLiteral kForward = "sroa,early-cse<memssa>,instsimplify,dse,adce";
/// Most members start with the same test of their index, which this leaves once. It could change which lanes meet.
constexpr StringLiteral kMergeGuards =
    "jump-threading,simplifycfg<no-speculate-blocks>,early-cse<memssa>,instsimplify,dse,adce";

void set_alignment(const BufferAccess& access, Align alignment) {
  Instruction& step = access.instruction();
  if (auto* load = dyn_cast<LoadInst>(&step)) return load->setAlignment(alignment);
  if (auto* store = dyn_cast<StoreInst>(&step)) return store->setAlignment(alignment);
  if (access.writes) return cast<MemIntrinsic>(step).setDestAlignment(alignment);
  cast<MemTransferInst>(step).setSourceAlignment(alignment);
}

/// `i64 ()`: stands for the load from `Fusion::zero_offset`.
constexpr StringLiteral kHiddenZero = "dc.hidden_zero";

/// A kernel by itself knows nothing of what it loads, and its code gives some result for any value. Given a constant
/// from an earlier member, LLVM would instead take a conversion or a shift that overflows as proof that the code never
/// runs.
void hide_value(LoadInst& load) {
  Type* type = load.getType();
  if (!type->isIntOrIntVectorTy() && !type->isFPOrFPVectorTy()) return;
  IRBuilder<> builder{load.getNextNode()};
  const SmallVector<Use*> uses = to_vector(make_pointer_range(load.uses()));
  Type* word = builder.getIntNTy(type->getScalarSizeInBits());
  Value* zero = builder.CreateSExtOrTrunc(
      builder.CreateCall(declare_pure(*load.getModule(), kHiddenZero, builder.getInt64Ty(), {})), word);
  if (auto* vector = dyn_cast<FixedVectorType>(type)) zero = builder.CreateVectorSplat(vector->getNumElements(), zero);
  Value* hidden = builder.CreateBitCast(builder.CreateXor(builder.CreateBitCast(&load, zero->getType()), zero), type);
  for (Use* use : uses) use->set(hidden);
}

class Fuser {
 public:
  explicit Fuser(const bundle::Fusion& fusion) : fusion_(fusion), bindings_(fusion.signature.binding_count) {}

  bundle::Bundle run() {
    bundle::Bundle result;
    result.kernels.push_back({fusion_.signature, {}});
    std::vector<std::size_t> first_sites;
    for (const auto [index, member] : enumerate(fusion_.members)) {
      const bundle::Bundle source = bundle::read_bundle(fusion_.sources.at(member.source));
      const bundle::Kernel& kernel = source.kernels.at(0);
      link_member(source, member, index);
      first_sites.push_back(result.kernels[0].traps.size());
      append_range(result.kernels[0].traps, kernel.traps);
      result.optimization = std::min(result.optimization, source.optimization);
      result.fast_math = source.fast_math;
    }
    Function& kernel = define_kernel(first_sites, !result.kernels[0].traps.empty());
    keep_reachable(*module_, {&kernel});
    run_llvm_passes(kernel, kForward);
    if (!fusion_.signature.needs_whole_groups) run_llvm_passes(kernel, kMergeGuards);
    verify_kernel_ir(*module_);
    result.name = fusion_.signature.name;
    result.ir_version = kIrVersion;
    result.ir = write_bitcode(*module_);
    return result;
  }

 private:
  static std::string member_name(std::size_t index) { return "dc_member_" + std::to_string(index); }

  void link_member(const bundle::Bundle& source, const bundle::Fusion::Member& member, std::size_t index) {
    OpenKernel open = open_kernel(source, source.kernels.at(0), context_);
    for (const BufferAccess& access : open.accesses) {
      auto* load = dyn_cast<LoadInst>(&access.instruction());
      const std::uint32_t place = member.bindings.at(access.binding);
      if (load != nullptr && (place >= bindings_ || written_.contains(place))) hide_value(*load);
    }
    for (const BufferAccess& access : open.accesses) {
      if (access.writes) written_.insert(member.bindings[access.binding]);
    }
    std::size_t taken = 0;
    for (const BufferAccess& access : open.accesses) {
      if (member.bindings.at(access.binding) < bindings_) continue;
      const std::uint32_t offset = member.private_offsets.at(taken++);
      IRBuilder<> builder{&access.instruction()};
      access.pointer->set(
          builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), open.function->getArg(access.binding), offset));
      set_alignment(access, commonAlignment(kPrivateAlignment, offset));
    }
    open.function->setName(member_name(index));
    if (!module_) {
      module_ = std::move(open.module);
      return;
    }
    if (NamedMDNode* flags = open.module->getModuleFlagsMetadata()) open.module->eraseNamedMetadata(flags);
    if (Linker::linkModules(*module_, std::move(open.module)))
      throw CompileError("internal fault: cannot link kernels");
  }

  Function& declare_kernel() {
    const SmallVector<Type*> pointers(bindings_ + 1, builder_.getPtrTy());
    Function* kernel = Function::Create(FunctionType::get(builder_.getVoidTy(), pointers, false),
                                        GlobalValue::ExternalLinkage, "dc_kernel_fused", *module_);
    kernel->addFnAttr(kKernelAttribute, fusion_.signature.name);
    kernel->setDoesNotThrow();
    kernel->setMustProgress();
    for (const Parameter& parameter : fusion_.signature.parameters) {
      if (parameter.kind == Parameter::Kind::Buffer) kernel->getArg(parameter.binding)->setName(parameter.name);
    }
    for (const std::uint32_t binding : fusion_.unaliased) kernel->addParamAttr(binding, Attribute::NoAlias);
    describe_scalars(*kernel->getArg(bindings_), fusion_.signature.scalar_size);
    builder_.SetInsertPoint(BasicBlock::Create(context_, "entry", kernel));
    open_artificial_scope(*kernel, *module_->getFunction(member_name(0)), builder_);
    return *kernel;
  }

  Function& define_kernel(ArrayRef<std::size_t> first_sites, bool can_trap) {
    Function& kernel = declare_kernel();
    SmallVector<Value*> places = to_vector_of<Value*>(make_pointer_range(drop_end(kernel.args())));
    for (const std::uint32_t bytes : fusion_.private_bytes) {
      AllocaInst* place = builder_.CreateAlloca(ArrayType::get(builder_.getInt8Ty(), bytes));
      place->setAlignment(kPrivateAlignment);
      places.push_back(place);
    }
    Value* trapped = builder_.CreateAlloca(builder_.getInt32Ty());
    builder_.CreateStore(builder_.getInt32(kNoTrap), trapped);
    // A kernel may read what nothing has written, which must be some value, and not LLVM's undefined one.
    for (const auto [place, bytes] : zip(drop_begin(places, bindings_), fusion_.private_bytes)) {
      builder_.CreateMemSet(place, builder_.getInt8(0), bytes, kPrivateAlignment);
    }

    Value* zero = builder_.CreateLoad(
        builder_.getInt64Ty(),
        builder_.CreateConstInBoundsGEP1_64(builder_.getInt8Ty(), kernel.getArg(bindings_), fusion_.zero_offset));

    SmallVector<CallInst*> calls;
    for (const auto [index, member] : enumerate(fusion_.members)) {
      SmallVector<Value*> arguments;
      for (const std::uint32_t binding : member.bindings) arguments.push_back(places[binding]);
      for (const std::uint32_t offset : member.offsets) {
        arguments.push_back(
            builder_.CreateConstInBoundsGEP1_64(builder_.getInt8Ty(), kernel.getArg(bindings_), offset));
      }
      Function* callee = module_->getFunction(member_name(index));
      if (callee->arg_size() != arguments.size()) throw CompileError("a member of a fusion has other parameters");
      // These would only fill the kernel with scopes, since the scalar block says as much.
      for (Argument& argument : callee->args()) argument.removeAttr(Attribute::NoAlias);
      calls.push_back(builder_.CreateCall(callee, arguments));
    }
    if (can_trap) trap_at_end(kernel, trapped);
    builder_.CreateRetVoid();
    for (const auto [call, first_site] : zip(calls, first_sites)) inline_member(*call, first_site, trapped);
    for (CallInst* call : calls_in(kernel)) {
      if (callee_name(call) == kHiddenZero) replace_and_erase(call, zero);
    }
    return kernel;
  }

  void trap_at_end(Function& kernel, Value* trapped) {
    BasicBlock* trap = BasicBlock::Create(context_, "trap", &kernel);
    BasicBlock* done = BasicBlock::Create(context_, "done", &kernel);
    Value* site = builder_.CreateLoad(builder_.getInt32Ty(), trapped);
    builder_.CreateCondBr(builder_.CreateICmpNE(site, builder_.getInt32(kNoTrap)), trap, done);
    builder_.SetInsertPoint(trap);
    builder_.CreateCall(declare_trap(*module_), {site});
    builder_.CreateUnreachable();
    builder_.SetInsertPoint(done);
  }

  /// An item that traps in one launch still runs in the next. So a member only notes its trap, and returns.
  void inline_member(CallInst& call, std::size_t first_site, Value* trapped) {
    Function& member = *call.getCalledFunction();
    IRBuilder<> builder{context_};
    const FunctionCallee note = module_->getOrInsertFunction("dc.note_trap", builder.getVoidTy(), builder.getInt32Ty());
    for (CallInst* trap : calls_in(member)) {
      if (callee_name(trap) != kTrap) continue;
      BasicBlock* block = trap->getParent();
      builder.SetInsertPoint(trap);
      builder.CreateCall(note, builder.CreateAdd(trap->getArgOperand(0), builder.getInt32(first_site)));
      builder.CreateRetVoid();
      block->erase(trap->getIterator(), block->end());
    }
    Function& kernel = *call.getFunction();
    InlineFunctionInfo info;
    if (const InlineResult result = InlineFunction(call, info, false, nullptr, false); !result.isSuccess()) {
      throw CompileError(std::string{"internal fault: cannot inline a kernel: "} + result.getFailureReason());
    }
    member.eraseFromParent();
    for (CallInst* noted : calls_in(kernel)) {
      if (noted->getCalledOperand() != FunctionCallee{note}.getCallee()) continue;
      builder.SetInsertPoint(noted);
      Value* earlier = builder.CreateLoad(builder.getInt32Ty(), trapped);
      Value* is_first = builder.CreateICmpEQ(earlier, builder.getInt32(kNoTrap));
      builder.CreateStore(builder.CreateSelect(is_first, noted->getArgOperand(0), earlier), trapped);
      noted->eraseFromParent();
    }
  }

  const bundle::Fusion& fusion_;
  const std::uint32_t bindings_;
  LLVMContext context_;
  IRBuilder<> builder_{context_};
  std::unique_ptr<Module> module_;
  DenseSet<std::uint32_t> written_;  ///< By the members so far.
};

}  // namespace

bundle::Bundle fuse(const bundle::Fusion& fusion) {
  if (fusion.members.empty()) throw CompileError("a fusion has no members");
  return Fuser{fusion}.run();
}

}  // namespace dc::compiler
