#include "compiler/passes/user_lines.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

namespace dc::compiler {
using namespace llvm;
namespace {

/// For each file: its folder and its name in debug information, and its name in messages.
constexpr StringLiteral kUserFiles = "dc.user_files";

}  // namespace

const DILocation* users_frame(const DILocation* where, Diagnostics& diagnostics) {
  while (where != nullptr && !diagnostics.is_users(where) && where->getInlinedAt() != nullptr) {
    where = where->getInlinedAt();
  }
  return where;
}

void record_user_files(Module& module, Diagnostics& diagnostics) {
  LLVMContext& context = module.getContext();
  SmallPtrSet<const DIFile*, 16> seen;
  const auto record = [&](const DILocation* frame) {
    if (frame->getLine() == 0 || !seen.insert(frame->getFile()).second || !diagnostics.is_users(frame)) return;
    const std::string location = diagnostics.describe(frame);
    const StringRef name = StringRef{location}.rsplit(':').first.rsplit(':').first;
    module.getOrInsertNamedMetadata(kUserFiles)
        ->addOperand(
            MDNode::get(context, {MDString::get(context, frame->getDirectory()),
                                  MDString::get(context, frame->getFilename()), MDString::get(context, name)}));
  };
  for (const Function& function : module) {
    for (const Instruction& instruction : instructions(function)) {
      for (const DILocation* frame = instruction.getDebugLoc(); frame != nullptr; frame = frame->getInlinedAt()) {
        record(frame);
      }
    }
  }
}

std::string user_location(const Module& module, const DILocation* where) {
  const NamedMDNode* files = module.getNamedMetadata(kUserFiles);
  for (; files != nullptr && where != nullptr; where = where->getInlinedAt()) {
    for (const MDNode* file : files->operands()) {
      const auto part = [&](unsigned index) { return cast<MDString>(file->getOperand(index))->getString(); };
      if (where->getLine() != 0 && part(0) == where->getDirectory() && part(1) == where->getFilename()) {
        return (part(2) + ":" + Twine{where->getLine()} + ":" + Twine{where->getColumn()}).str();
      }
    }
  }
  return "";
}

}  // namespace dc::compiler
