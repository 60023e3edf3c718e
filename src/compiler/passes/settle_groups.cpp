#include <llvm/IR/ConstantRange.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include "bundle/bundle.hpp"
#include "compiler/passes/group_passes.hpp"
#include "compiler/passes/passes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

bool points_to_shared(const Constant& constant) {
  return is_shared_variable(&constant) || any_of(constant.operands(), [](const Use& part) {
           return isa<Constant>(part) && points_to_shared(*cast<Constant>(part));
         });
}

/// To Clang, `float* halves[] = {ping, pong};` is a copy of a constant. On a device each group has its own addresses.
/// Such tables become local variables, and so do the globals with `kPrivateAttribute`.
void localize_tables(Function& kernel) {
  for (bool found = true; found;) {
    found = false;
    for (GlobalVariable& table : kernel.getParent()->globals()) {
      if (is_shared_variable(&table) || !is_used_in(table, kernel)) continue;
      if (!points_to_shared(table) && !table.hasAttribute(kPrivateAttribute)) continue;
      IRBuilder<> builder{&kernel.getEntryBlock().front()};
      AllocaInst* copy = builder.CreateAlloca(table.getValueType());
      copy->setAlignment(std::max(copy->getAlign(), table.getAlign().valueOrOne()));
      builder.SetInsertPointPastAllocas(&kernel);
      builder.CreateStore(table.getInitializer(), copy);
      replace_in(kernel, table, copy);
      found = true;
    }
  }
}

std::uint64_t static_shared_bytes(Function& kernel) {
  std::uint64_t bytes = 0;
  const DataLayout& layout = kernel.getDataLayout();
  for (const GlobalVariable* variable : shared_variables(kernel)) {
    bytes = alignTo(bytes, layout.getPreferredAlign(variable)) + layout.getTypeAllocSize(variable->getValueType());
  }
  return bytes;
}

void fix_group_size(Function& kernel, const std::array<std::uint32_t, 3>& size) {
  for (CallInst* call : calls_in(kernel)) {
    const auto below = [&](std::uint32_t limit) { call->addRangeRetAttr({APInt{64, 0}, APInt{64, limit}}); };
    if (callee_name(call) == kLocalIndex) below(size[0] * size[1] * size[2]);
    const std::optional<PositionQuery> query = as_position(call);
    if (query && query->position == Position::GroupSize) {
      replace_and_erase(call, ConstantInt::get(call->getType(), size[query->axis]));
    } else if (query && query->position == Position::LocalId && size[query->axis] == 1) {
      replace_and_erase(call, ConstantInt::get(call->getType(), 0));
    } else if (query && query->position == Position::LocalId) {
      below(size[query->axis]);
    }
  }
}

/// Makes `GroupSize` the launch's everywhere, so that targets and back ends need know nothing of smaller groups.
void compute_edge_sizes(Function& kernel) {
  expand_local_indices(kernel);
  for (CallInst* call : calls_in(kernel)) {
    const std::optional<PositionQuery> query = as_position(call);
    if (!query || query->position != Position::GroupSize) continue;
    IRBuilder<> builder{call};
    const auto ask = [&](Position position) { return emit_position(builder, position, query->axis); };
    Value* full = ask(Position::GroupSize);
    Value* corner = builder.CreateMul(ask(Position::GroupId), full, "", true, true);
    Value* left = builder.CreateSub(ask(Position::GridSize), corner, "", true, true);
    replace_and_erase(call, builder.CreateBinaryIntrinsic(Intrinsic::umin, full, left));
  }
}

void merge_group_sizes(Function& kernel) {
  for (CallInst* call : calls_in(kernel)) {
    const std::optional<PositionQuery> query = as_position(call);
    if (!query || query->position != Position::FullGroupSize) continue;
    call->setCalledFunction(declare_position(*kernel.getParent(), Position::GroupSize));
  }
}

/// The user's line that leads to the first instruction of a kind.
const DILocation* first_place(Function& kernel, Diagnostics& diagnostics, function_ref<bool(const Value*)> is_wanted) {
  for (const Instruction& instruction : instructions(kernel)) {
    if (!is_wanted(&instruction)) continue;
    for (const DILocation* where = instruction.getDebugLoc(); where != nullptr; where = where->getInlinedAt()) {
      if (diagnostics.is_users(where)) return where;
    }
  }
  return nullptr;
}

}  // namespace

void settle_groups(Function& kernel, Signature& signature, Diagnostics& diagnostics) {
  const Attributes& attributes = signature.attributes;
  const auto refuse = [&](function_ref<bool(const Value*)> is_to_blame, const std::string& why) {
    diagnostics.error(first_place(kernel, diagnostics, is_to_blame), "kernel '" + signature.name + "' " + why);
  };
  const auto anything = [](const Value*) { return true; };
  localize_tables(kernel);
  signature.needs_whole_groups = has_barrier(kernel) || has_subgroup_op(kernel);
  if (signature.edge == Edge::Smaller && !signature.needs_whole_groups) compute_edge_sizes(kernel);
  if (!bundle::shrinks_edge_groups(signature)) merge_group_sizes(kernel);
  if (attributes.group_size[0] != 0) fix_group_size(kernel, attributes.group_size);

  const std::uint64_t bytes = static_shared_bytes(kernel);
  signature.shared_bytes = static_cast<std::uint32_t>(bytes);
  if (bytes > kMaxStaticSharedBytes) {
    constexpr const char* kVariables[] = {"DC_SHARED", "threadgroup", "__shared__"};
    constexpr const char* kRemedies[] = {"a dc::Shared<T> parameter", "a threadgroup parameter",
                                         "an extern __shared__ array"};
    const auto language = static_cast<int>(signature.edge);
    refuse(anything, "has " + std::to_string(bytes) + " bytes of " + kVariables[language] +
                         " variables, and a group has " + std::to_string(kMaxStaticSharedBytes) + "; " +
                         kRemedies[language] + " can be larger");
  }
  if (signature.ring && (signature.needs_whole_groups || uses_shared_memory(kernel))) {
    refuse(signature.needs_whole_groups ? function_ref<bool(const Value*)>{is_collective} : anything,
           "is a ring kernel, whose lanes run apart, so it has no subgroups, group barriers or shared memory; use "
           "messages, a dc::Barrier or a buffer");
  }
  if (attributes.serial && signature.needs_whole_groups) {
    refuse(is_collective, "is DC_SERIAL, so its items cannot meet at a barrier or a subgroup operation");
  } else if (attributes.serial && uses_shared_memory(kernel)) {
    refuse(anything, "is DC_SERIAL, so it has no groups that could share memory; use a buffer");
  }
  if (attributes.vector_width > 1 && attributes.vector_width != kSubgroupSize && has_subgroup_op(kernel)) {
    refuse([](const Value* each) { return as_subgroup_op(each).has_value(); },
           "uses subgroups, which are 32 wide, so its DC_VECTOR_WIDTH must be 32 or 1");
  }
}

}  // namespace dc::compiler
