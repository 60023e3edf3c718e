#include "compiler/targets/cpu/cpu_target.hpp"

#include <dotcompute/code_abi.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/ir/math.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/targets/cpu/cpu_passes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

/// Before vectorising. It leaves out jump threading and unswitching, which copy code along branches: where those turn
/// out to diverge, the lanes would run both copies.
constexpr StringLiteral kSimplify =
    "sroa,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop-mssa(loop-instsimplify,loop-simplifycfg,licm,loop-rotate,licm),simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop(indvars,loop-deletion,loop-unroll-full),sroa,gvn,sccp,instcombine<no-verify-fixpoint>,dse,loop-mssa(licm),"
    "adce,simplifycfg<hoist-common-insts;sink-common-insts>,instcombine<no-verify-fixpoint>";

/// After vectorising, when every branch is uniform.
constexpr StringLiteral kPolish =
    "sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(licm,simple-loop-unswitch<nontrivial>),gvn,adce,simplifycfg,instcombine<no-verify-fixpoint>,sink";

constexpr StringLiteral kTidy = "sroa,early-cse,adce";

bool reads_group_position(Function& kernel) {
  return any_of(instructions(kernel), [](const Instruction& instruction) {
    const std::optional<PositionQuery> query = as_position(&instruction);
    return query && query->axis == 0 && (query->position == Position::LocalId || query->position == Position::GroupId);
  });
}

/// Whether the kernel does little but move memory: no loop, no costly operation, and few cheap ones for each access.
bool only_streams(Function& kernel) {
  SmallVector<std::pair<const BasicBlock*, const BasicBlock*>> back_edges;
  FindFunctionBackedges(kernel, back_edges);
  int balance = 0;
  for (const Instruction& each : instructions(kernel)) {
    const auto* call = dyn_cast<CallInst>(&each);
    const bool is_root = call != nullptr && call->getIntrinsicID() == Intrinsic::sqrt;
    if (as_math(&each) != nullptr || is_root || each.isIntDivRem() || each.getOpcode() == Instruction::FDiv)
      return false;
    balance += isa<LoadInst, StoreInst>(each) ? 1 : isa<BinaryOperator, IntrinsicInst>(each) ? -1 : 0;
  }
  return back_edges.empty() && balance >= 0;
}

/// Two registers of the kernel's commonest floating-point type, so that two chains of dependent operations overlap.
unsigned choose_width(Function& kernel, unsigned register_bits) {
  const auto count = [&](Type::TypeID id) {
    return count_if(instructions(kernel), [&](const Instruction& each) { return each.getType()->getTypeID() == id; });
  };
  return 2 * register_bits / (count(Type::DoubleTyID) > count(Type::FloatTyID) ? 64 : 32);
}

class KernelBuilder {
 public:
  KernelBuilder(Lowering& lowering, TargetMachine& machine)
      : lowering_(lowering), machine_(machine), isa_(*find_isa(lowering.request.target)) {}

  bundle::Entry build(Function& kernel, const std::string& name) {
    const bundle::Bundle& bundle = lowering_.bundle;
    const bool optimize = bundle.optimization > 0;
    const std::string location = kernel_location(kernel, bundle);
    lower_multiply_add(kernel, isa_.has_fma);
    if (optimize) simplify(kernel);
    lower_traps(kernel);

    // Wider registers do not make memory quicker, and on AMD's Zen 4 they stream an eighth slower.
    const unsigned register_bits = only_streams(kernel) ? std::min(isa_.register_bits, 256U) : isa_.register_bits;
    set_attributes(kernel, register_bits);
    VectorTarget target{isa_, machine_, choose_width(kernel, register_bits), reads_group_position(kernel)};
    const bool wants_scalar = StringRef{lowering_.request.target}.ends_with(kScalarSuffix);
    std::string remark;
    if (!wants_scalar) {
      while (target.width > 4 && !obstacle_to_vectorizing(kernel, target.width).empty()) target.width /= 2;
      remark = optimize ? obstacle_to_vectorizing(kernel, target.width) : "the optimisation level is 0";
    }
    std::optional<VectorKernels> vectors;
    if (wants_scalar || !remark.empty()) {
      target.width = 1;
    } else {
      replicate_private_memory(kernel, target.width);
      vectors = vectorize(kernel, target);
    }
    const std::string line = location + ": remark: kernel '" + name + "' runs one item at a time on the CPU: " + remark;
    if (optimize && !remark.empty() && !StringRef{lowering_.log}.contains(line)) lowering_.log += line + '\n';

    Function& entry = *build_entry_loop(kernel, vectors ? &*vectors : nullptr, target);
    verify_llvm_ir(lowering_.module, "vectorising");
    if (optimize) run_llvm_passes(entry, bundle.optimization > 1 ? kPolish : kTidy, &machine_);
    lower_vector_divisions(entry);
    lower_math(entry, isa_, bundle.fast_math);
    if (!isa_.has_mask_registers) widen_masks(entry);
    return {name, entry.getName().str(), target.width, remark};
  }

 private:
  void set_attributes(Function& kernel, unsigned register_bits) const {
    kernel.addFnAttr("min-legal-vector-width", std::to_string(register_bits));
    kernel.addFnAttr("prefer-vector-width", std::to_string(register_bits));
    kernel.addFnAttr("probe-stack", "inline-asm");  // A large frame must not jump over a thread's guard page.
    kernel.setUWTableKind(UWTableKind::Async);
    if (lowering_.bundle.fast_math) kernel.addFnAttr("unsafe-fp-math", "true");
  }

  void simplify(Function& kernel) const {
    run_llvm_passes(kernel, kSimplify, &machine_);
    expand_memory_intrinsics(kernel);
    scalarize_vectors(kernel);
    run_llvm_passes(kernel, "sroa,early-cse,instsimplify,adce", &machine_);
  }

  Lowering& lowering_;
  TargetMachine& machine_;
  const Isa& isa_;
};

}  // namespace

bundle::Image lower_for_cpu(Lowering& lowering) {
  Module& module = lowering.module;
  const Isa& isa = *find_isa(lowering.request.target);
  const auto machine = retarget(module, isa.triple.str(), isa.processor, isa.features, lowering.bundle);

  bundle::Image image{.format = DC_FORMAT_CPU, .target = "", .entries = {}, .code = ""};
  KernelBuilder builder{lowering, *machine};
  for (const KernelFunction& kernel : lowering.kernels) {
    image.entries.push_back(builder.build(*kernel.function, kernel.signature->name));
  }
  define_bfloat_rounding(module);
  if (lowering.request.assembly) {
    image.code = emit_code(module, *machine, CodeGenFileType::AssemblyFile);
    return image;
  }
  // LLVM may call the system's libraries for what an instruction set lacks. Every C++ program has loaded them already.
  SmallVector<StringRef> libraries = {"libm.so.6", "libgcc_s.so.1", "libc.so.6"};
  if (any_of(module, [](const Function& function) { return function.getName().starts_with("Sleef_"); })) {
    libraries.push_back("libsleef.so.3");
  }
  image.code = link_shared_object(emit_code(module, *machine, CodeGenFileType::ObjectFile), isa, libraries);
  return image;
}

}  // namespace dc::compiler
