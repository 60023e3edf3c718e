/// Values that are nearly always evenly spaced across lanes, though not provably so: an `int` index that is widened, a
/// coordinate clamped to an image, `i % width`. A few scalar instructions check it at run time, and spare a gather.
#pragma once

#include "compiler/targets/cpu/vectorizer/lanes.hpp"

namespace dc::compiler {

/// Writes its scalar code at the insertion point, so one object serves one use.
class Progression {
 public:
  explicit Progression(Lanes& lanes) : lanes_(lanes), holds_(lanes.builder.getTrue()) {}

  /// The likely distance between neighbouring lanes of `value`. Writes no code.
  std::optional<std::int64_t> stride(llvm::Value* value);

  /// Needs: `value` has a `stride`. If `holds()`, each running lane `l` holds this plus `l * stride`.
  llvm::Value* base(llvm::Value* value);

  /// Covers every `base` so far.
  llvm::Value* holds() const { return holds_; }

  /// Needs: every lane runs. An `i1` that is true only if `condition` is true in every lane, and usually is then.
  llvm::Value* true_in_all_lanes(llvm::Value* condition, bool wanted = true);

 private:
  /// An operation that is monotonic, or linear in pieces, in one operand.
  struct Piecewise {
    llvm::Value* input;
    std::int64_t stride;  ///< Of the result, while all lanes lie on the expected piece.
    bool is_signed;
  };

  std::optional<std::int64_t> find_stride(llvm::Instruction& instruction);
  std::optional<Piecewise> as_piecewise(llvm::Instruction& instruction);
  std::optional<std::int64_t> induction_stride(llvm::PHINode& phi);
  llvm::Value* find_base(llvm::Instruction& instruction);
  llvm::Value* base_by_inspection(llvm::Instruction& instruction);
  /// The last lane's value; also requires that the lanes do not wrap around on the way there.
  llvm::Value* last_without_wrapping(llvm::Value* value, bool is_signed);
  bool cannot_wrap(llvm::Value* value, bool is_signed, unsigned depth);
  void require(llvm::Value* condition);

  Lanes& lanes_;
  llvm::Value* holds_;
  llvm::DenseMap<llvm::Value*, std::optional<std::int64_t>> strides_;
  llvm::DenseMap<llvm::Value*, llvm::Value*> bases_;
};

}  // namespace dc::compiler
