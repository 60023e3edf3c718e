#pragma once

#include <llvm/IR/Instruction.h>

#include <set>
#include <string>
#include <vector>

namespace dc::compiler {

/// What the vectoriser has made of the user's lines.
class Notes {
 public:
  enum class Way : std::uint8_t {
    Uniform,
    Consecutive,
    MostlyUniform,
    MostlyConsecutive,
    Shuffled,
    Gathered,
    Divergent,
    Combined,
    LaneByLane,
  };

  /// Of an access, a branch or any other instruction. `address` is that of an access.
  void add(const llvm::Instruction& instruction, Way way, const llvm::Value* address = nullptr);

  /// "file:line:column" of each gather and scatter.
  std::vector<std::string> gathers() const;
  /// A line for each, in the order of the source.
  std::string text() const;

 private:
  struct Note {
    std::string file;
    unsigned line = 0;
    unsigned column = 0;
    std::string subject;
    Way way;

    std::string place() const;
    auto operator<=>(const Note&) const = default;
  };

  std::set<Note> notes_;
};

}  // namespace dc::compiler
