#include "compiler/targets/target.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <list>

#include "bundle/source_targets.hpp"
#include "compiler/checks/checks.hpp"
#include "compiler/compile_error.hpp"
#include "compiler/ir/inline_ptx.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/passes/user_lines.hpp"
#include "compiler/targets/cpu/cpu_target.hpp"
#include "compiler/targets/cpu/isa.hpp"
#include "compiler/targets/ptx/ptx_target.hpp"
#include "compiler/targets/source/source_target.hpp"
#include "compiler/variants/variants.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

std::vector<std::string> expand(const std::string& name) {
  if (name == "native") return {host_isa().name.str()};
  if (name == "scalar") return {(host_isa().name + kScalarSuffix).str()};
  if (name == "default") {
    std::vector<std::string> targets;
    for (const Isa& isa : all_isas()) {
      if (isa.triple == host_isa().triple) targets.push_back(isa.name.str());
    }
    targets.push_back(kDefaultPtxTarget.str());
    for (const std::string_view target : bundle::kSourceTargets) targets.emplace_back(target);
    return targets;
  }
  if (find_isa(name) != nullptr || is_contained(ptx_targets(), name) || is_contained(bundle::kSourceTargets, name))
    return {name};
  const auto cpus = map_to_vector(all_isas(), [](const Isa& isa) { return StringRef{isa.name}; });
  throw CompileError("unknown target '" + name + "'; there are " + join(cpus, ", ") + " (each also with " +
                     kScalarSuffix.str() + "), " + join(ptx_targets(), ", ") + ", " +
                     join(SmallVector<StringRef>(bundle::kSourceTargets.begin(), bundle::kSourceTargets.end()), ", ") +
                     ", native, scalar and default");
}

/// A tracer follows one item at a time.
ImageRequest as_built(ImageRequest request) {
  const Isa* isa = find_isa(request.target);
  if (request.checked && isa != nullptr) request.target = (isa->name + kScalarSuffix).str();
  return request;
}

/// Whether the kernel holds inline PTX and gets no code here. The default CUDA target is too old for much of PTX, and
/// one instruction that it lacks would keep the driver from loading all the other kernels.
bool leaves_out_ptx(Function& kernel, const std::string& name, const ImageRequest& request, std::string& log) {
  const CallInst* ptx = find_inline_ptx(kernel);
  if (ptx == nullptr || (is_contained(ptx_targets(), request.target) && !request.best_effort)) return false;
  const std::string where = user_location(*kernel.getParent(), ptx->getDebugLoc());
  const std::string problem = "kernel '" + name + "' holds inline PTX, which only a CUDA device can run";
  if (!request.kernel.empty()) throw CompileError(where + ": " + problem);
  const std::string remark = where + ": remark: " + problem + "; it has ready code only for a target such as sm_80\n";
  if (!StringRef{log}.contains(remark)) log += remark;
  return true;
}

/// What a kernel has once it takes a journal.
struct Journaled {
  Signature signature;
  bundle::Checks checks;
};

/// With a check at each access, loops that ask to be unrolled would take minutes to compile.
void drop_loop_hints(Function& kernel) {
  for (BasicBlock& block : kernel) block.getTerminator()->setMetadata(LLVMContext::MD_loop, nullptr);
}

/// A tracer takes only the end of a launch to order what the lanes of a ring kernel do.
Nativeness nativeness(const ImageRequest& request) {
  if (request.checked || is_contained(bundle::kSourceTargets, request.target)) return Nativeness::None;
  return find_isa(request.target) != nullptr ? Nativeness::Cpu : Nativeness::Ptx;
}

/// Takes the kernel to the IR that targets know, with or without checks.
void settle_reports(KernelFunction& kernel, const bundle::Kernel& described, const ImageRequest& request,
                    std::list<Journaled>& journaled) {
  settle_nativeness(*kernel.function, nativeness(request));
  if (request.checked || !described.formats.empty()) {
    Journaled& own = journaled.emplace_back(Journaled{described.signature, {}});
    ++own.signature.binding_count;
    kernel = {add_journal(*kernel.function), &own.signature};
    const bool trace = find_isa(request.target) != nullptr && !own.signature.attributes.serial;
    if (request.checked) own.checks = add_checks(*kernel.function, described.signature, trace);
    if (request.checked) drop_loop_hints(*kernel.function);
    lower_prints(*kernel.function);
  }
  for (CallInst* call : calls_in(*kernel.function)) {
    if (callee_name(call) == kBounds) replace_and_erase(call, call->getArgOperand(0));
  }
}

Machine machine_of(const ImageRequest& request) {
  if (is_contained(bundle::kSourceTargets, request.target)) return Machine::Source;
  return find_isa(request.target) != nullptr ? Machine::Cpu : Machine::Ptx;
}

Function& function_of(Module& module, const Signature& signature) {
  const auto function = find_if(module, [&](const Function& each) {
    return each.getFnAttribute(kKernelAttribute).getValueAsString() == signature.name;
  });
  if (function == module.end() || function->arg_size() != signature.binding_count + 1) {
    throw CompileError("the bundle's IR does not match its kernel '" + signature.name + "'");
  }
  return *function;
}

}  // namespace

std::vector<std::string> resolve_targets(const std::vector<std::string>& names) {
  std::vector<std::string> targets;
  for (const std::string& name : names) {
    for (std::string& target : expand(name)) {
      if (!is_contained(targets, target)) targets.push_back(std::move(target));
    }
  }
  return targets;
}

bundle::Image build_image(const bundle::Bundle& bundle, const ImageRequest& asked, std::string& log) {
  const ImageRequest request = as_built(asked);
  LLVMContext context;
  const std::unique_ptr<Module> module = read_kernel_ir(bundle.ir, bundle.ir_version, context, request.kernel);
  Lowering lowering{bundle, request, *module, {}, log};
  std::vector<Function*> roots;
  std::vector<const bundle::Kernel*> chosen;
  bool has_left_out = false;
  for (const bundle::Kernel& kernel : bundle.kernels) {
    const std::string& name = kernel.signature.name;
    if (!request.kernel.empty() && request.kernel != name) continue;
    Function* function = &function_of(*module, kernel.signature);
    if (leaves_out_ptx(*function, name, request, log)) {
      has_left_out = true;
      continue;
    }
    lowering.kernels.push_back({function, &kernel.signature});
    roots.push_back(function);
    chosen.push_back(&kernel);
  }
  if (roots.empty() && has_left_out) return {};
  if (roots.empty()) throw CompileError("'" + bundle.name + "' has no kernel named '" + request.kernel + "'");
  keep_reachable(*module, roots);
  std::list<Journaled> journaled;
  for (auto [kernel, described] : zip(lowering.kernels, chosen)) settle_reports(kernel, *described, request, journaled);
  if (!journaled.empty()) verify_llvm_ir(*module, "adding checks and printf");
  const Machine machine = machine_of(request);
  if (const Isa* isa = find_isa(request.target); isa != nullptr && isa->is_x86() && !bundle.fast_math) {
    for (const KernelFunction& kernel : lowering.kernels) settle_ties(*kernel.function);
  }
  Signature of_threads;
  if (request.variant) {
    of_threads = specialize(lowering.kernels.front(), *request.variant, machine);
    lowering.kernels.front().signature = &of_threads;
  }

  bundle::Image image = machine == Machine::Cpu      ? lower_for_cpu(lowering)
                        : machine == Machine::Source ? lower_to_source(lowering)
                                                     : lower_to_ptx(lowering);
  image.target = asked.target;
  for (Journaled& each : journaled) {
    const auto entry = std::ranges::find(image.entries, each.signature.name, &bundle::Entry::kernel);
    if (entry != image.entries.end()) entry->checks = std::move(each.checks);
  }
  return image;
}

bundle::VariantPlan plan_image(const bundle::Bundle& bundle, const ImageRequest& request) {
  if (bundle.kernels.size() != 1 || !request.variant) throw CompileError("a plan needs one kernel and its assumptions");
  const bundle::Kernel& described = bundle.kernels.front();
  LLVMContext context;
  const std::unique_ptr<Module> module = read_kernel_ir(bundle.ir, bundle.ir_version, context, request.kernel);
  KernelFunction kernel{&function_of(*module, described.signature), &described.signature};
  std::list<Journaled> journaled;
  settle_reports(kernel, described, request, journaled);
  const Isa* isa = find_isa(request.target);
  return plan_variant(kernel, request.variant->assumptions, machine_of(request),
                      isa != nullptr && isa->has_estimates());
}

std::string print_kernel_ir(const bundle::Bundle& bundle) {
  LLVMContext context;
  std::string text;
  raw_string_ostream{text} << *read_kernel_ir(bundle.ir, bundle.ir_version, context);
  return text;
}

}  // namespace dc::compiler
