#include <dotcompute/code_abi.h>
#include <llvm/IR/ConstantRange.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/compile_error.hpp"
#include "compiler/passes/group_passes.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/variants/variant_passes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

/// Instructions that a loop may become, before it is coarsened.
constexpr unsigned kUnrollBudget = 700;

constexpr StringLiteral kTidyVariant =
    "sroa,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop-mssa(loop-instsimplify,loop-simplifycfg,licm,loop-rotate,licm),simplifycfg,instcombine<no-verify-fixpoint>,"
    "sccp,adce,simplifycfg";
constexpr StringLiteral kTidySource =
    "sroa,early-cse,sccp,instsimplify,simplifycfg,loop(loop-rotate),instsimplify,early-cse,adce,simplifycfg";

/// Lets neighbouring items reach shared memory 16 bytes at a time, if that takes no more of it.
void align_shared_variables(const KernelFunction& kernel) {
  constexpr std::uint64_t kWidest = 16;
  const SmallVector<GlobalVariable*> variables = shared_variables(*kernel.function);
  const DataLayout& layout = kernel.function->getDataLayout();
  std::uint64_t bytes = 0;
  for (const GlobalVariable* variable : variables) {
    if (layout.getPreferredAlign(variable) > kWidest) return;
    bytes += alignTo(layout.getTypeAllocSize(variable->getValueType()), kWidest);
  }
  if (bytes > alignTo(kernel.signature->shared_bytes, DC_SHARED_ALIGNMENT)) return;
  for (GlobalVariable* variable : variables) variable->setAlignment(Align{kWidest});
}

}  // namespace

void tidy_variant(Function& kernel, Machine machine) {
  if (machine == Machine::Source) return run_llvm_passes(kernel, kTidySource);
  // LLVM would redo the arithmetic on `int x = ctx.global_id.x` in 64 bits and masks, where sums no longer look so.
  IRBuilder<> builder{kernel.getContext()};
  Function* narrow = declare_pure(*kernel.getParent(), "dc.narrow", builder.getInt32Ty(), {builder.getInt64Ty()});
  for (Instruction& each : make_early_inc_range(instructions(kernel))) {
    if (!isa<TruncInst>(each) || !each.getType()->isIntegerTy(32) || !as_position(each.getOperand(0))) continue;
    const std::optional<ConstantRange> range = cast<CallInst>(each.getOperand(0))->getRange();
    if (!range || range->getActiveBits() > 31) continue;
    builder.SetInsertPoint(&each);
    CallInst* hidden = builder.CreateCall(narrow, {each.getOperand(0)});
    hidden->addRangeRetAttr(range->truncate(32));
    replace_and_erase(&each, hidden);
  }
  run_llvm_passes(kernel, kTidyVariant);
  for (CallInst* call : calls_in(kernel)) {
    if (call->getCalledFunction() != narrow) continue;
    builder.SetInsertPoint(call);
    replace_and_erase(call, builder.CreateTrunc(call->getArgOperand(0), call->getType()));
  }
}

void prepare_variant(const KernelFunction& kernel, const bundle::Variant& variant, Machine machine) {
  Function& function = *kernel.function;
  const bundle::Assumptions& assumptions = variant.assumptions;
  if (assumptions.size() != bundle::fact::count(*kernel.signature)) {
    throw CompileError("the assumptions do not match kernel '" + kernel.signature->name + "'");
  }
  const bool has_subgroups = has_subgroup_op(function);
  if (!has_subgroups) {
    unpin_convergence(function);
    expand_local_indices(function);
  }
  run_llvm_passes(function, "sroa,early-cse,adce");
  assume(kernel, assumptions);
  if (has_subgroups) return;
  unroll_short_loops(function, kUnrollBudget * (variant.tuning.unroll >= kGenerousUnroll ? 4 : 1), machine);
  if (fold_by_ranges(function)) tidy_variant(function, machine);
  lower_traps(function);  // While ids are still those of items.
}

bool can_stream(const KernelFunction& kernel, const Parameter& parameter, const bundle::Assumptions& assumptions) {
  return parameter.is_output() && is_write_only(*kernel.function->getArg(parameter.binding)) &&
         (assumptions[bundle::fact::kBindings + parameter.binding].value & bundle::fact::kLarge) != 0;
}

std::uint64_t known_threads(const bundle::Variant& variant, unsigned axis) {
  const bundle::Bits grid = variant.assumptions[bundle::fact::kGrid + axis];
  return grid.is_exact() ? divideCeil(grid.value, variant.tuning.items[axis]) : 0;
}

Signature specialize(const KernelFunction& kernel, const bundle::Variant& variant, Machine machine) {
  const bundle::Tuning& tuning = variant.tuning;
  Function& function = *kernel.function;
  prepare_variant(kernel, variant, machine);
  Signature threads = *kernel.signature;
  if (tuning.group[0] != 0) threads.attributes.group_size = tuning.group;
  for (const Parameter& parameter : threads.parameters) {
    if (!tuning.streams || !can_stream(kernel, parameter, variant.assumptions)) continue;
    function.addParamAttr(parameter.binding, Attribute::get(function.getContext(), kStreamsAttribute));
  }
  if (has_subgroup_op(function)) return threads;

  align_shared_variables(kernel);
  const bool may_coarsen = can_coarsen(function);
  if (tuning.unroll > 1) {
    unroll_long_loops(function, tuning.unroll);
    tidy_variant(function, machine);
  }
  if (may_coarsen) coarsen(kernel, variant);
  std::array<std::uint64_t, 3> grid{};
  std::array<std::uint64_t, 3> group{};
  for (unsigned axis = 0; axis < 3; ++axis) {
    grid[axis] = (variant.assumptions[bundle::fact::kGrid + axis].most() - 1) / tuning.items[axis] + 1;
    group[axis] = threads.attributes.group_size[axis];
  }
  bound_ids(function, grid, group);
  run_llvm_passes(function, "simplifycfg,early-cse");
  relate_accesses(kernel, variant.assumptions, machine == Machine::Cpu);
  run_llvm_passes(function, "early-cse<memssa>,adce");
  verify_llvm_ir(*function.getParent(), "specialising");
  return threads;
}

}  // namespace dc::compiler
