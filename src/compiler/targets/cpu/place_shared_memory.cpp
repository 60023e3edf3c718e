#include <dotcompute/code_abi.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/InstIterator.h>

#include <cstddef>

#include "compiler/targets/cpu/cpu_passes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

constexpr Align kCacheLine = Align::Constant<64>();

/// To a debugger the variable becomes a local one, in each copy of the function that declares it.
void describe(const GlobalVariable& variable, AllocaInst& object) {
  SmallVector<DIGlobalVariableExpression*> descriptions;
  variable.getDebugInfo(descriptions);
  const DIGlobalVariable* global = descriptions.empty() ? nullptr : descriptions.front()->getVariable();
  const auto* owner = global != nullptr ? dyn_cast_or_null<DILocalScope>(global->getScope()) : nullptr;
  if (owner == nullptr) return;
  DIBuilder debug{*object.getModule()};
  DISubprogram* function = owner->getSubprogram();
  DILocalVariable* local =
      debug.createAutoVariable(function, global->getName(), global->getFile(), global->getLine(), global->getType());
  SmallPtrSet<const DILocation*, 4> copies;
  for (const Instruction& instruction : instructions(*object.getFunction())) {
    for (const DILocation* where = instruction.getDebugLoc(); where != nullptr; where = where->getInlinedAt()) {
      if (where->getScope()->getSubprogram() != function || !copies.insert(where->getInlinedAt()).second) continue;
      debug.insertDeclare(&object, local, debug.createExpression(),
                          DILocation::get(object.getContext(), global->getLine(), 0, function, where->getInlinedAt()),
                          object.getParent()->getTerminator());
    }
  }
}

}  // namespace

void place_shared_memory(Function& entry) {
  IRBuilder<> builder{&entry.getEntryBlock().front()};
  for (GlobalVariable* variable : shared_variables(entry)) {
    AllocaInst* object = builder.CreateAlloca(variable->getValueType(), nullptr, variable->getName());
    const bool is_large = *object->getAllocationSize(entry.getDataLayout()) >= 4 * kCacheLine.value();
    object->setAlignment(
        std::max({object->getAlign(), variable->getAlign().valueOrOne(), is_large ? kCacheLine : Align{}}));
    replace_in(entry, *variable, object);
    describe(*variable, *object);
  }
  AllocaInst* launch_sized = nullptr;
  for (CallInst* call : calls_in(entry)) {
    if (callee_name(call) != kLaunchShared) continue;
    if (launch_sized == nullptr) {
      builder.SetInsertPointPastAllocas(&entry);
      Value* bytes =
          builder.CreateConstGEP1_64(builder.getInt8Ty(), entry.getArg(0), offsetof(dc_cpu_launch, shared_bytes));
      launch_sized = builder.CreateAlloca(builder.getInt8Ty(), builder.CreateLoad(builder.getInt64Ty(), bytes));
      launch_sized->setAlignment(Align{DC_SHARED_ALIGNMENT});
    }
    replace_and_erase(call, launch_sized);
  }
}

}  // namespace dc::compiler
