#include "compiler/targets/cpu/notes.hpp"

#include <llvm/Analysis/ValueTracking.h>

#include "compiler/ir/group_ops.hpp"
#include "compiler/passes/user_lines.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

/// Empty for an access to the kernel's own arguments.
std::string subject_of(const Instruction& instruction, const Value* address) {
  if (isa<BranchInst>(instruction)) return "branch";
  if (address == nullptr) return isa<CallInst>(instruction) ? "call" : "operation";
  const Value* object = getUnderlyingObject(address, 0);
  const auto* binding = dyn_cast<Argument>(object);
  if (binding != nullptr && binding->getArgNo() + 1 == binding->getParent()->arg_size()) return "";
  const std::string verb = instruction.isAtomic()           ? "atomic operation on "
                           : instruction.mayWriteToMemory() ? "store to "
                                                            : "load from ";
  if (binding != nullptr) return verb + "'" + binding->getName().str() + "'";
  if (is_shared_variable(object)) {
    return verb + "'" + cast<GlobalVariable>(object)->getAttribute(kSharedAttribute).getValueAsString().str() + "'";
  }
  return verb + (isa<AllocaInst>(object) ? "a local array" : isa<GlobalVariable>(object) ? "a constant" : "memory");
}

}  // namespace

void Notes::add(const Instruction& instruction, Way way, const Value* address) {
  const std::string place = user_location(*instruction.getModule(), instruction.getDebugLoc());
  const auto [start, column] = StringRef{place}.rsplit(':');
  const auto [file, line] = start.rsplit(':');
  Note note{file.str(), 0, 0, subject_of(instruction, address), way};
  if (line.getAsInteger(10, note.line) || column.getAsInteger(10, note.column) || note.subject.empty()) return;
  notes_.insert(std::move(note));
}

std::string Notes::Note::place() const { return file + ":" + std::to_string(line) + ":" + std::to_string(column); }

std::vector<std::string> Notes::gathers() const {
  std::vector<std::string> places;
  for (const Note& note : notes_) {
    if (note.way == Way::Gathered && !is_contained(places, note.place())) places.push_back(note.place());
  }
  return places;
}

std::string Notes::text() const {
  constexpr const char* kWays[] = {"uniform",
                                   "consecutive",
                                   "uniform, after a check",
                                   "consecutive, after a check",
                                   "strided, as whole vectors and shuffles",
                                   "gather",
                                   "divergent, under masks",
                                   "combined into one",
                                   "lane by lane"};
  std::string lines;
  for (const Note& note : notes_) {
    // The vectors at the end of a grid, which run under a mask, may need a check that the others do not.
    Note unchecked = note;
    unchecked.way = note.way == Way::MostlyUniform ? Way::Uniform : Way::Consecutive;
    if ((note.way == Way::MostlyUniform || note.way == Way::MostlyConsecutive) && notes_.contains(unchecked)) continue;
    const bool scatters = note.way == Way::Gathered && note.subject.starts_with("store");
    lines +=
        note.place() + ": " + note.subject + ": " + (scatters ? "scatter" : kWays[static_cast<int>(note.way)]) + "\n";
  }
  return lines;
}

}  // namespace dc::compiler
