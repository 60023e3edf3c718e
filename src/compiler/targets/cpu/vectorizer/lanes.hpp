/// The state that the parts of the vectoriser share while they write one vector function.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <array>

#include "compiler/targets/cpu/cpu_passes.hpp"

namespace dc::compiler {

/// Of a record. See `join_records`.
inline constexpr unsigned kMostFields = 16;

/// Maps the scalar kernel's values to the vector function's. A varying value becomes a wide one; of any other only the
/// first lane's value, its base, is computed.
///
/// The wide type of a number or pointer is a vector of them. That of a struct, an array or a short vector is a struct
/// of its parts' wide types.
class Lanes {
 public:
  Lanes(const Shapes& shapes, const VectorTarget& target, llvm::Function& output)
      : shapes(shapes), target(target), builder(output.getContext()), output_(output) {}

  const Shapes& shapes;
  const VectorTarget& target;
  llvm::IRBuilder<> builder;
  /// The lanes that run the current block. At least one is set wherever memory is touched.
  llvm::Value* mask = nullptr;

  bool is_full() const;
  llvm::VectorType* mask_type() const;
  Type* wide_type(Type* type) const;

  /// `result` is a wide value if `scalar` is varying, else a base.
  void define(const llvm::Value* scalar, llvm::Value* result) { values_[scalar] = result; }
  /// What `define` was given.
  llvm::Value* defined(llvm::Value* scalar) const;
  /// Of a value of any shape.
  llvm::Value* wide(llvm::Value* scalar);

  /// `base + lane * stride` in every lane.
  llvm::Value* spread(llvm::Value* base, std::int64_t stride);
  /// `base + steps * stride`, for an integer or a pointer.
  llvm::Value* advance(llvm::Value* base, std::int64_t stride, std::int64_t steps);
  llvm::Value* extract(llvm::Value* wide, Type* type, llvm::Value* lane);
  llvm::Value* insert(llvm::Value* wide, llvm::Value* value, llvm::Value* lane);
  /// Lane by lane. `condition` is a mask or one `i1`.
  llvm::Value* blend(llvm::Value* condition, llvm::Value* then, llvm::Value* otherwise);

  llvm::Value* any(llvm::Value* lanes);
  llvm::Value* all(llvm::Value* lanes);
  /// A mask as an integer.
  llvm::Value* bits(llvm::Value* lanes);

  /// A scalar instruction once more, on other operands.
  llvm::Instruction* repeat(const llvm::Instruction& instruction,
                            llvm::function_ref<llvm::Value*(llvm::Value*)> operand);
  /// The same on bases. The first lane may be one that does not run, so nothing is assumed about overflow.
  llvm::Value* repeat_on_bases(const llvm::Instruction& instruction,
                               llvm::function_ref<llvm::Value*(llvm::Value*)> base);

  llvm::BasicBlock* new_block(const llvm::Twine& name);
  /// Runs `likely` if `condition` holds, else `otherwise`, and returns the result, if they have one.
  llvm::Value* choose(llvm::Value* condition, llvm::function_ref<llvm::Value*()> likely,
                      llvm::function_ref<llvm::Value*()> otherwise);
  /// Writes a loop that runs `body(lane)` for each running lane, lowest first. `body` must not branch.
  void for_each_lane(llvm::function_ref<void(llvm::Value*)> body);
  /// A stack area for use within one instruction's code. The first two have 8 bytes a lane, and the third a record.
  llvm::Value* scratch(unsigned which);
  llvm::AllocaInst* new_slot(Type* type, const llvm::Twine& name);

 private:
  std::array<llvm::AllocaInst*, 3> scratch_{};
  llvm::Function& output_;
  llvm::DenseMap<const llvm::Value*, llvm::Value*> values_;
};

/// Writes an instruction that is neither a phi nor a terminator.
void widen_instruction(Lanes& lanes, llvm::Instruction& instruction);

/// Writes a load or a store, unless it must be done lane by lane.
bool widen_access(Lanes& lanes, llvm::Instruction& access);

/// Needs: what `ControlPlan` needs. Ensures: accesses to neighbouring numbers in each lane, such as a struct's members,
/// are one call that `widen_record` takes, where each by itself would be strided or a gather.
void join_records(llvm::Function& kernel, const VectorTarget& target);
/// False for any other instruction.
bool widen_record(Lanes& lanes, llvm::Instruction& call);

/// Stores a vector, past the caches if the binding that `scalar_address` lies in asks for that.
llvm::Value* store_vector(Lanes& lanes, llvm::Value* vector, llvm::Value* address, llvm::Align alignment,
                          const llvm::Value* scalar_address);

/// Writes an atomic instruction, unless it must be done lane by lane.
bool widen_atomic(Lanes& lanes, llvm::Instruction& atomic);

}  // namespace dc::compiler
