#include "compiler/targets/ptx/ptx_target.hpp"

#include <dotcompute/code_abi.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/MDBuilder.h>

#include <cstddef>

#include "compiler/compile_error.hpp"
#include "compiler/ir/inline_ptx.hpp"
#include "compiler/passes/group_passes.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/passes/user_lines.hpp"
#include "compiler/targets/ptx/batch_roots.hpp"
#include "compiler/targets/ptx/libdevice.hpp"
#include "compiler/targets/ptx/lower_groups.hpp"
#include "compiler/targets/ptx/lower_orderings.hpp"
#include "compiler/variants/variants.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

struct Architecture {
  StringLiteral name;
  StringLiteral ptx_version;  ///< The oldest that serves, so that old drivers read it.
};

constexpr Architecture kArchitectures[] = {
    {"sm_52", "+ptx71"}, {"sm_60", "+ptx71"}, {"sm_61", "+ptx71"}, {"sm_70", "+ptx71"}, {"sm_75", "+ptx71"},
    {"sm_80", "+ptx71"}, {"sm_86", "+ptx71"}, {"sm_89", "+ptx78"}, {"sm_90", "+ptx78"},
};

/// That of CUDA 12.0, for kernels whose authors wrote instructions of their own.
constexpr StringLiteral kInlinePtxVersion = "+ptx80";

constexpr unsigned kGlobalSpace = 1;

void pass_by_value(Argument& argument, std::uint64_t size, std::uint64_t alignment) {
  LLVMContext& context = argument.getContext();
  argument.addAttr(Attribute::getWithByValType(context, ArrayType::get(Type::getInt8Ty(context), size)));
  argument.addAttr(Attribute::getWithAlignment(context, Align{alignment}));
}

Function* declare_entry(const KernelFunction& kernel, bool checked, IRBuilder<>& builder) {
  const Signature& signature = *kernel.signature;
  SmallVector<Type*> parameters{builder.getPtrTy()};
  parameters.append(signature.binding_count, builder.getPtrTy(kGlobalSpace));
  if (signature.scalar_size > 0) parameters.push_back(builder.getPtrTy());
  Function* entry = create_entry(*kernel.function, FunctionType::get(builder.getVoidTy(), parameters, false), builder);

  for (unsigned i = 0; i < signature.binding_count; ++i) {
    entry->addParamAttrs(1 + i, AttrBuilder{builder.getContext(), kernel.function->getAttributes().getParamAttrs(i)});
  }
  pass_by_value(*entry->getArg(0), sizeof(dc_piece), alignof(dc_piece));
  std::uint32_t alignment = sizeof(std::int64_t);
  for (const Parameter& parameter : signature.parameters) alignment = std::max(alignment, parameter.type.alignment);
  if (signature.scalar_size > 0) pass_by_value(*entry->getArg(parameters.size() - 1), signature.scalar_size, alignment);

  LLVMContext& context = builder.getContext();
  const auto annotate = [&](const std::string& key, unsigned value) {
    entry->getParent()
        ->getOrInsertNamedMetadata("nvvm.annotations")
        ->addOperand(MDNode::get(context, {ValueAsMetadata::get(entry), MDString::get(context, key),
                                           ValueAsMetadata::get(builder.getInt32(value))}));
  };
  annotate("kernel", 1);
  // The driver then uses no more registers than such a block can have.
  for (const auto [axis, size] : zip(StringRef{"xyz"}, signature.attributes.group_size)) {
    if (size != 0) annotate(std::string{"maxntid"} + axis, size);
  }
  if (signature.attributes.group_size[0] != 0) return entry;
  // Checks take registers, and must not rule out a group that the kernel could have without them.
  if (const std::uint32_t most = signature.attributes.max_group_size; most != 0 || checked) {
    annotate("maxntidx", most != 0 && most < DC_MAX_GROUP_ITEMS ? most : DC_MAX_GROUP_ITEMS);
  }
  return entry;
}

/// The threads of a variant whose every launch is a single piece, on any device.
std::optional<std::array<std::uint32_t, 3>> threads_in_one_piece(const ImageRequest& request) {
  constexpr std::uint64_t kMostThreads = 0x7FFFFFFF;
  constexpr std::uint64_t kMostBlocks[] = {kMostThreads, 0xFFFF, 0xFFFF};
  if (!request.variant || request.variant->tuning.group[0] == 0) return std::nullopt;
  std::array<std::uint32_t, 3> threads{};
  std::uint64_t padded = 1;
  for (unsigned axis = 0; axis < 3; ++axis) {
    const std::uint64_t count = known_threads(*request.variant, axis);
    const std::uint32_t group = request.variant->tuning.group[axis];
    padded = SaturatingMultiply(padded, alignTo(count, group));
    if (count == 0 || padded > kMostThreads || divideCeil(count, group) > kMostBlocks[axis]) return std::nullopt;
    threads[axis] = count;
  }
  return threads;
}

/// The function of code_abi.h around one kernel.
Function* build_entry(const KernelFunction& kernel, const ImageRequest& request) {
  LLVMContext& context = kernel.function->getContext();
  IRBuilder<> builder{context};
  Function* entry = declare_entry(kernel, request.checked, builder);
  const auto threads = threads_in_one_piece(request);
  Type* i64 = builder.getInt64Ty();
  const auto field = [&](Type* type, std::size_t offset, unsigned index = 0) {
    offset += index * type->getScalarSizeInBits() / 8;
    return builder.CreateLoad(type, builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), entry->getArg(0), offset));
  };
  const auto count = [&](std::size_t offset, unsigned axis) {
    LoadInst* value = field(i64, offset, axis);
    value->setMetadata(LLVMContext::MD_range, MDBuilder{context}.createRange({64, 0}, APInt::getOneBitSet(64, 63)));
    value->setMetadata(LLVMContext::MD_noundef, MDNode::get(context, {}));
    return value;
  };
  const auto special = [&](std::array<Intrinsic::ID, 3> ids, unsigned axis) {
    return builder.CreateIntrinsic(ids[axis], {}, {});
  };

  Value* inside = builder.getTrue();
  std::array<std::array<Value*, kPositionCount>, 3> positions{};
  for (unsigned axis = 0; axis < 3; ++axis) {
    using namespace Intrinsic;
    Value* thread = special({nvvm_read_ptx_sreg_tid_x, nvvm_read_ptx_sreg_tid_y, nvvm_read_ptx_sreg_tid_z}, axis);
    Value* block = special({nvvm_read_ptx_sreg_ctaid_x, nvvm_read_ptx_sreg_ctaid_y, nvvm_read_ptx_sreg_ctaid_z}, axis);
    Value* size = special({nvvm_read_ptx_sreg_ntid_x, nvvm_read_ptx_sreg_ntid_y, nvvm_read_ptx_sreg_ntid_z}, axis);
    if (const std::uint32_t fixed = kernel.signature->attributes.group_size[axis]; fixed != 0) {
      cast<CallInst>(thread)->addRangeRetAttr({APInt{32, 0}, APInt{32, fixed}});
      if (fixed == 1) thread = builder.getInt32(0);
      size = builder.getInt32(fixed);
      if (threads)
        cast<CallInst>(block)->addRangeRetAttr({APInt{32, 0}, APInt{32, divideCeil((*threads)[axis], fixed)}});
    }
    Value* item = builder.CreateAdd(builder.CreateMul(block, size, "", true, true), thread, "", true, true);
    if (!threads) {
      inside = builder.CreateAnd(
          inside, builder.CreateICmpULT(item, field(builder.getInt32Ty(), offsetof(dc_piece, items), axis)));
    } else if ((*threads)[axis] % kernel.signature->attributes.group_size[axis] != 0) {
      inside = builder.CreateAnd(inside, builder.CreateICmpULT(item, builder.getInt32((*threads)[axis])));
    }
    const auto after = [&](std::size_t first, Value* offset) {
      if (threads) return builder.CreateZExt(offset, i64);
      return builder.CreateAdd(count(first, axis), builder.CreateZExt(offset, i64), "", true, true);
    };
    Value* full = size;
    if (bundle::shrinks_edge_groups(*kernel.signature)) {
      Value* sides = field(builder.getInt32Ty(), offsetof(dc_piece, full_group));
      full = builder.CreateAnd(builder.CreateLShr(sides, axis * DC_PIECE_SIDE_BITS), (1U << DC_PIECE_SIDE_BITS) - 1);
      full = builder.CreateAdd(full, builder.getInt32(1));
    }
    positions[axis] = {after(offsetof(dc_piece, first_item), item),  // In the order of `Position`.
                       builder.CreateZExt(thread, i64),
                       after(offsetof(dc_piece, first_group), block),
                       builder.CreateZExt(size, i64),
                       count(offsetof(dc_piece, group_count), axis),
                       count(offsetof(dc_piece, grid_size), axis),
                       builder.CreateZExt(full, i64)};
  }
  Value* fault = builder.CreateAddrSpaceCast(
      builder.CreateIntToPtr(field(i64, offsetof(dc_piece, fault)), builder.getPtrTy(kGlobalSpace)),
      builder.getPtrTy());
  Value* tag = field(i64, offsetof(dc_piece, tag));

  SmallVector<Value*> arguments;
  for (Argument& argument : drop_begin(entry->args())) {
    arguments.push_back(builder.CreateAddrSpaceCast(&argument, builder.getPtrTy()));
  }
  arguments.resize(kernel.function->arg_size(), entry->getArg(0));  // Any address does for an empty scalar block.
  BasicBlock* run = BasicBlock::Create(context, "run", entry);
  BasicBlock* done = BasicBlock::Create(context, "done", entry);
  builder.CreateCondBr(kernel.signature->needs_whole_groups ? builder.getTrue() : inside, run, done);
  builder.SetInsertPoint(run);
  CallInst* call = builder.CreateCall(kernel.function, arguments);
  builder.CreateBr(done);
  builder.SetInsertPoint(done);
  builder.CreateRetVoid();

  const auto position = [&](PositionQuery query) { return positions[query.axis][static_cast<int>(query.position)]; };
  inline_kernels({call}, {position, fault, tag});
  return entry;
}

/// Line directives let NVIDIA's profiler and sanitizer name the user's line. Anything more would mark the PTX as a
/// debug build, which the driver does not optimise.
void keep_line_directives(Module& module) {
  stripNonLineTableDebugInfo(module);
  NamedMDNode* units = module.getNamedMetadata("llvm.dbg.cu");
  if (units == nullptr || units->getNumOperands() == 0) return;
  DIFile* file = cast<DICompileUnit>(units->getOperand(0))->getFile();
  module.eraseNamedMetadata(units);
  DICompileUnit* unit = DIBuilder{module}.createCompileUnit(dwarf::DW_LANG_C_plus_plus_14, file, "dotcompute", true, "",
                                                            0, "", DICompileUnit::DebugDirectivesOnly);
  DebugInfoFinder finder;
  finder.processModule(module);
  for (DISubprogram* subprogram : finder.subprograms()) {
    if (subprogram->getUnit() != nullptr) subprogram->replaceUnit(unit);
  }
}

/// LLVM escapes quotes and other bytes in the file names of line directives, and PTX has no escapes.
std::string without_escapes(std::string ptx) {
  for (auto at = ptx.find('\\'); at != std::string::npos; at = ptx.find('\\', at)) ptx.replace(at, 2, "_");
  return ptx;
}

/// LLVM would end the process over an "n" operand that optimisation has not made a constant.
void check_immediates(Function& entry) {
  for (const CallInst* call : calls_in(entry)) {
    if (!is_inline_ptx(*call)) continue;
    unsigned argument = 0;
    for (const InlineAsm::ConstraintInfo& operand : cast<InlineAsm>(call->getCalledOperand())->ParseConstraints()) {
      if (operand.Type != InlineAsm::isInput) continue;
      if (!isa<ConstantInt>(call->getArgOperand(argument++)) && operand.Codes.front() == "n") {
        throw CompileError(user_location(*entry.getParent(), call->getDebugLoc()) +
                           ": an \"n\" operand of inline PTX is not a constant");
      }
    }
  }
}

/// Without libdevice, drops the kernels that need it, or fails.
void leave_out_math(Lowering& lowering) {
  const auto needs_math = [](const KernelFunction& kernel) { return calls_math(*kernel.function); };
  const auto first = find_if(lowering.kernels, needs_math);
  if (first == lowering.kernels.end() || find_libdevice()) return;
  const std::string problem = "kernel '" + first->signature->name +
                              "' needs CUDA's maths library, and libdevice.10.bc was not found; install the CUDA "
                              "toolkit, or set CUDA_HOME or DOTCOMPUTE_LIBDEVICE";
  if (!lowering.request.best_effort) throw CompileError(problem);
  lowering.log += kernel_location(*first->function, lowering.bundle) + ": remark: " + problem +
                  ". Such kernels get no ready CUDA code, and are compiled at their first launch on a GPU\n";
  erase_if(lowering.kernels, needs_math);
}

}  // namespace

std::vector<std::string> ptx_targets() {
  std::vector<std::string> names;
  for (const Architecture& architecture : kArchitectures) names.push_back(architecture.name.str());
  return names;
}

bundle::Image lower_to_ptx(Lowering& lowering) {
  Module& module = lowering.module;
  const bundle::Bundle& bundle = lowering.bundle;
  const Architecture& architecture =
      *find_if(kArchitectures, [&](const Architecture& each) { return each.name == lowering.request.target; });
  const bool has_ptx = any_of(module, [](Function& function) { return find_inline_ptx(function) != nullptr; });
  const auto machine = retarget(module, "nvptx64-nvidia-cuda", architecture.name,
                                has_ptx ? kInlinePtxVersion : architecture.ptx_version, bundle);
  leave_out_math(lowering);

  keep_line_directives(module);

  bundle::Image image{.format = DC_FORMAT_PTX, .target = "", .entries = {}, .code = ""};
  std::vector<Function*> entries;
  for (const KernelFunction& kernel : lowering.kernels) {
    lower_multiply_add(*kernel.function, true);
    if (bundle.optimization > 0 && has_subgroup_op(*kernel.function)) simplify_for_lanes(*kernel.function, *machine);
    lower_orderings(*kernel.function, architecture.name >= "sm_70");
    lower_traps(*kernel.function);
    if (kernel.signature->attributes.serial) serialize(*kernel.function);
    lower_collectives(kernel, architecture.name >= "sm_80");
    Function* entry = entries.emplace_back(build_entry(kernel, lowering.request));
    if (bundle.fast_math) entry->addFnAttr("unsafe-fp-math", "true");
    image.entries.push_back({kernel.signature->name, entry->getName().str(), 1, ""});
  }
  keep_reachable(module, entries);
  lower_shared_memory(module);
  image.maths = link_libdevice(module, bundle.fast_math);
  keep_reachable(module, entries);
  // PTX allows fewer characters in a name than LLVM does.
  for (GlobalVariable& global : module.globals()) global.setName("");
  for (const auto [index, global] : enumerate(module.globals())) global.setName("data_" + Twine{index});

  run_llvm_passes(module, "default<O" + std::to_string(bundle.optimization) + ">", machine.get());
  for (Function* entry : entries) {
    check_immediates(*entry);
    lower_unshared_atomics(*entry);
  }
  if (lowering.request.variant && !bundle.fast_math && architecture.name >= "sm_70") {
    for (Function* entry : entries) batch_roots(*entry, *machine);
  }
  image.code = without_escapes(emit_code(module, *machine, CodeGenFileType::AssemblyFile));
  return image;
}

}  // namespace dc::compiler
