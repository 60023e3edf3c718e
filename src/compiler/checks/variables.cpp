#include "compiler/checks/variables.hpp"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Module.h>

#include "compiler/checks/journal.hpp"
#include "compiler/ir/group_ops.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

using Space = Variables::Space;

/// What follows the last `separator`, or all of `name`.
StringRef last_part(StringRef name, StringRef separator) {
  return name.contains(separator) ? name.rsplit(separator).second : name;
}

std::string name_of(const GlobalVariable& global) {
  if (is_shared_variable(&global)) return global.getAttribute(kSharedAttribute).getValueAsString().str();
  if (global.getName().starts_with(".str")) return "string literal";
  return last_part(last_part(demangle(global.getName()), "::"), ".").str();
}

class Finder {
 public:
  Finder(Function& kernel, const Signature& signature, IRBuilderBase& builder)
      : kernel_(kernel), signature_(signature), builder_(builder), scalars_(kernel.getArg(kernel.arg_size() - 1)) {}

  Variables find() {
    add_launch_shared();
    for (GlobalVariable* global : shared_variables(kernel_)) {
      add_typed(name_of(*global), Space::Shared, global, global->getValueType());
    }
    variables_.shared_count = variables_.all.size();
    for (const Parameter& parameter : signature_.parameters) {
      if (parameter.kind != Parameter::Kind::Buffer) continue;
      add({parameter.name, parameter.type.size, {}}, Space::Buffer, kernel_.getArg(parameter.binding),
          emit_binding_length(builder_, parameter.binding));
    }
    add({"arguments", 1, {}}, Space::Private, scalars_, builder_.getInt64(signature_.scalar_size));
    for (Instruction& instruction : kernel_.getEntryBlock()) {
      auto* slot = dyn_cast<AllocaInst>(&instruction);
      if (slot == nullptr) continue;
      Type* type = slot->getAllocatedType();
      const std::uint64_t count = cast<ConstantInt>(slot->getArraySize())->getZExtValue();
      add_typed(slot->getName().split('.').first.str(), Space::Private, slot,
                count == 1 ? type : ArrayType::get(type, count));
    }
    for (GlobalVariable& global : kernel_.getParent()->globals()) {
      if (global.isConstant()) add_typed(name_of(global), Space::Private, &global, global.getValueType());
    }
    return std::move(variables_);
  }

 private:
  void add(bundle::CheckedVariable described, Space space, Value* start, Value* bytes) {
    variables_.by_start[start] = variables_.all.size();
    variables_.all.push_back({std::move(described), space, start, bytes});
  }

  void add_typed(std::string name, Space space, Value* start, Type* type) {
    const DataLayout& layout = kernel_.getDataLayout();
    Value* bytes = builder_.getInt64(layout.getTypeAllocSize(type));
    std::vector<std::uint64_t> dimensions = strip_dimensions(type);
    const std::uint64_t element_size = std::max<std::uint64_t>(layout.getTypeAllocSize(type), 1);
    add({std::move(name), element_size, std::move(dimensions)}, space, start, bytes);
  }

  /// Whether `value` is what the scalar block holds at `offset`.
  bool is_scalar_at(const Value* value, std::uint64_t offset) const {
    const auto* load = dyn_cast<LoadInst>(value);
    APInt found{64, 0};
    return load != nullptr &&
           load->getPointerOperand()->stripAndAccumulateConstantOffsets(kernel_.getDataLayout(), found, true) ==
               scalars_ &&
           found == offset;
  }

  /// Each `Shared` parameter, and for code that uses the memory in some other way, the whole of it.
  void add_launch_shared() {
    SmallVector<CallInst*> calls = calls_in(kernel_);
    erase_if(calls, [](const CallInst* call) { return callee_name(call) != kLaunchShared; });
    if (calls.empty()) return;
    Value* whole = builder_.CreateCall(calls.front()->getCalledFunction());
    for (CallInst* call : calls) replace_and_erase(call, whole);

    for (const Parameter& parameter : signature_.parameters) {
      if (parameter.kind != Parameter::Kind::Shared) continue;
      const auto scalar = [&](std::uint64_t offset) {
        return builder_.CreateLoad(builder_.getInt64Ty(),
                                   builder_.CreateConstGEP1_64(builder_.getInt8Ty(), scalars_, offset));
      };
      const std::uint64_t place = parameter.offset + sizeof(std::int64_t);
      add({parameter.name, parameter.type.size, {}}, Space::Shared, builder_.CreatePtrAdd(whole, scalar(place)),
          builder_.CreateMul(scalar(parameter.offset), builder_.getInt64(parameter.type.size)));
      for (const User* user : whole->users()) {
        if (isa<GetElementPtrInst>(user) && user->getNumOperands() == 2 && is_scalar_at(user->getOperand(1), place)) {
          variables_.by_start[user] = variables_.all.size() - 1;
        }
      }
    }
    add({"shared memory", 1, {}}, Space::Shared, whole, ConstantInt::getSigned(builder_.getInt64Ty(), -1));
  }

  Function& kernel_;
  const Signature& signature_;
  IRBuilderBase& builder_;
  Value* scalars_;
  Variables variables_;
};

}  // namespace

Variables find_variables(Function& kernel, const Signature& signature, IRBuilderBase& builder) {
  return Finder{kernel, signature, builder}.find();
}

std::vector<std::uint64_t> strip_dimensions(Type*& type) {
  std::vector<std::uint64_t> dimensions;
  while (true) {
    Type* inner = type->isStructTy() && type->getStructNumElements() == 1 ? type->getStructElementType(0) : type;
    if (!inner->isArrayTy()) return dimensions;
    dimensions.push_back(inner->getArrayNumElements());
    type = inner->getArrayElementType();
  }
}

}  // namespace dc::compiler
