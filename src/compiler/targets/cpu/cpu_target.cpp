#include "compiler/targets/cpu/cpu_target.hpp"

#include <dotcompute/code_abi.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/ir/math.hpp"
#include "compiler/passes/group_passes.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/targets/cpu/cpu_passes.hpp"
#include "compiler/targets/cpu/link/link.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

/// After vectorising, when every branch is uniform.
constexpr StringLiteral kPolish =
    "early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(licm,simple-loop-unswitch<nontrivial>),gvn,adce,simplifycfg,instcombine<no-verify-fixpoint>,sink";

constexpr StringLiteral kTidy = "early-cse,adce";

bool reads(Function& kernel, Position position, unsigned axis) {
  return any_of(instructions(kernel), [&](const Instruction& instruction) {
    const std::optional<PositionQuery> query = as_position(&instruction);
    return query && query->axis == axis && query->position == position;
  });
}

/// Whether a vector must stay within one group.
bool follows_groups(Function& kernel) {
  return reads(kernel, Position::LocalId, 0) || reads(kernel, Position::GroupId, 0) || uses_shared_memory(kernel);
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

/// So many registers of the kernel's commonest floating-point type, whose chains of dependent operations overlap.
/// Less where the rows of a group would not fill them.
unsigned choose_width(Function& kernel, const Attributes& attributes, unsigned register_bits, unsigned registers) {
  if (has_subgroup_op(kernel)) return kSubgroupSize;
  if (attributes.vector_width != 0) return attributes.vector_width;
  const auto count = [&](Type::TypeID id) {
    return count_if(instructions(kernel), [&](const Instruction& each) { return each.getType()->getTypeID() == id; });
  };
  const unsigned width = registers * register_bits / (count(Type::DoubleTyID) > count(Type::FloatTyID) ? 64 : 32);
  if (!follows_groups(kernel) && !has_barrier(kernel)) return width;
  const unsigned row = attributes.group_size[0];
  // Tiles are mostly 16 wide.
  if (row == 0) return has_barrier(kernel) && reads(kernel, Position::LocalId, 1) ? std::min(width, 16U) : width;
  const unsigned divisor = 1U << countr_zero(row);
  return std::min(width, divisor >= width / 2 ? divisor : std::max(llvm::bit_ceil(row), 2U));
}

/// Streaming stores are not ordered with the later ones by which a thread says that it is done.
void fence_returns(Function& entry) {
  for (BasicBlock& block : entry) {
    if (!isa<ReturnInst>(block.getTerminator())) continue;
    IRBuilder<>{block.getTerminator()}.CreateFence(AtomicOrdering::SequentiallyConsistent);
  }
}

class KernelBuilder {
 public:
  KernelBuilder(Lowering& lowering, TargetMachine& machine)
      : lowering_(lowering), machine_(machine), isa_(*find_isa(lowering.request.target)) {}

  bundle::Entry build(const KernelFunction& source) {
    const bundle::Bundle& bundle = lowering_.bundle;
    Function& kernel = *source.function;
    const Attributes& attributes = source.signature->attributes;
    const bool optimize = bundle.optimization > 0;
    const std::string location = kernel_location(kernel, bundle);
    const bundle::Tuning tuning = lowering_.request.variant.value_or(bundle::Variant{}).tuning;
    lower_multiply_add(kernel, isa_.has_fma);
    if (optimize) simplify(kernel);
    lower_traps(kernel);
    confine_atomics(kernel);
    if (attributes.serial) serialize(kernel);
    if (optimize) defer_atomics(kernel);
    const bool items_meet = has_barrier(kernel) || has_subgroup_op(kernel);
    if (!items_meet) expand_local_indices(kernel);
    if (!has_subgroup_op(kernel)) unpin_convergence(kernel);

    // Wider registers do not make memory quicker, and on AMD's Zen 4 they stream an eighth slower.
    const bool streams = !items_meet && attributes.vector_width == 0 && tuning.registers == 0 && only_streams(kernel);
    const unsigned register_bits = streams ? std::min(isa_.register_bits, 256U) : isa_.register_bits;
    set_attributes(kernel, register_bits);
    Notes notes;
    VectorTarget target{isa_,  machine_,    1, follows_groups(kernel) ? LaneOrder::Rows : LaneOrder::Grid,
                        notes, tuning.strip};
    std::string remark;
    if (!StringRef{lowering_.request.target}.ends_with(kScalarSuffix) && !attributes.serial &&
        attributes.vector_width != 1 && !tuning.is_scalar) {
      target.width = choose_width(kernel, attributes, register_bits, tuning.registers != 0 ? tuning.registers : 2);
      const unsigned narrowest = attributes.vector_width != 0 || has_subgroup_op(kernel) ? target.width : 4;
      while (target.width > narrowest && !obstacle_to_vectorizing(kernel, target.width).empty()) target.width /= 2;
      remark = optimize ? obstacle_to_vectorizing(kernel, target.width) : "the optimisation level is 0";
      if (!remark.empty()) target.width = 1;
    }
    const std::string& name = source.signature->name;
    const std::string line = location + ": remark: kernel '" + name + "' runs one item at a time on the CPU: " + remark;
    if (optimize && !remark.empty() && !StringRef{lowering_.log}.contains(line)) lowering_.log += line + '\n';

    if (target.width > 1) replicate_private_memory(kernel, target.width);
    Function& entry = items_meet ? *build_group_loop(source, target, !optimize) : *build_entry_loop(source, target);
    place_shared_memory(entry);
    if (tuning.streams) fence_returns(entry);
    lower_confined_atomics(entry);
    lower_deferred_atomics(entry);
    verify_llvm_ir(lowering_.module, "vectorising");
    if (optimize) {
      run_llvm_passes(entry, "sroa,instsimplify", &machine_);
      fold_mask_tests(entry);
      run_llvm_passes(entry, bundle.optimization > 1 ? kPolish : kTidy, &machine_);
    }
    lower_vector_divisions(entry);
    if (tuning.estimates && isa_.has_estimates() && !bundle.fast_math) refine_reciprocals(entry);
    // Under fast math LLVM would undo the steps that round.
    if (isa_.has_fma && !bundle.fast_math) expand_math(entry);
    lower_math(entry, isa_, bundle.fast_math);
    if (!isa_.has_mask_registers) widen_masks(entry);
    explanation += (explanation.empty() ? "" : "\n") + location + ": kernel '" + name + "' runs " +
                   (target.width > 1 ? std::to_string(target.width) + " items" : "one item") + " at a time on " +
                   lowering_.request.target + (remark.empty() ? "" : ": " + remark) + "\n" + notes.text();
    return {.kernel = name,
            .symbol = entry.getName().str(),
            .width = target.width,
            .remark = remark,
            .gathers = notes.gathers()};
  }

  std::string explanation;  ///< Of the kernels so far.

 private:
  void set_attributes(Function& kernel, unsigned register_bits) const {
    kernel.addFnAttr("min-legal-vector-width", std::to_string(register_bits));
    kernel.addFnAttr("prefer-vector-width", std::to_string(register_bits));
    kernel.addFnAttr("probe-stack", "inline-asm");  // A large frame must not jump over a thread's guard page.
    kernel.setUWTableKind(UWTableKind::Async);
    if (lowering_.bundle.fast_math) kernel.addFnAttr("unsafe-fp-math", "true");
  }

  void simplify(Function& kernel) const {
    simplify_for_lanes(kernel, machine_);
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
  const auto is_math = [](const Function& each) { return !each.use_empty() && as_math(each.user_back()) != nullptr; };
  if (any_of(module, is_math)) image.maths = kCpuMaths;
  KernelBuilder builder{lowering, *machine};
  for (const KernelFunction& kernel : lowering.kernels) {
    image.entries.push_back(builder.build(kernel));
  }
  if (lowering.request.explain) {
    image.code = builder.explanation;
    return image;
  }
  for (GlobalVariable& global : make_early_inc_range(module.globals())) {
    global.removeDeadConstantUsers();
    if (is_shared_variable(&global) && global.use_empty()) global.eraseFromParent();
  }
  define_bfloat_rounding(module);
  if (lowering.request.assembly) {
    image.code = emit_code(module, *machine, CodeGenFileType::AssemblyFile);
    return image;
  }
  const std::string object = emit_code(module, *machine, CodeGenFileType::ObjectFile);
  image.code = isa.is_for_macos() ? link_mach_o(object, isa) : link_elf(object, isa);
  return image;
}

}  // namespace dc::compiler
