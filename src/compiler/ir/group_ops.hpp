/// The part of kernel IR through which the items of a group work together.
///
/// A subgroup operation involves the lanes that reach it together in the control flow as it stands, where lanes meet
/// again as early as the flow allows and leave a loop together. `pin_convergence` makes that agree with the source, and
/// keeps LLVM from changing it.
#pragma once

#include "compiler/ir/kernel_ir.hpp"

namespace dc::compiler {

inline constexpr unsigned kSubgroupSize = 32;

/// `DC_SHARED` variables of one kernel. No GPU allows more without a launch that asks for it.
inline constexpr std::uint64_t kMaxStaticSharedBytes = 48 * 1024;

/// On a mutable global without a value, of which each group has a copy. Holds the variable's name in the source.
inline constexpr llvm::StringLiteral kSharedAttribute = "dc.shared";
bool is_shared_variable(const llvm::Value* value);
/// Whether an instruction of `function` mentions `value`, perhaps inside a constant expression.
bool is_used_in(const llvm::Value& value, const llvm::Function& function);
/// Those that the kernel mentions, in the module's order.
llvm::SmallVector<llvm::GlobalVariable*> shared_variables(llvm::Function& kernel);

/// Makes the instructions of `function` use `replacement` where they use `global`.
void replace_in(llvm::Function& function, llvm::GlobalVariable& global, llvm::Value* replacement);

/// `ptr ()`: the start of the group's launch-sized shared memory.
inline constexpr llvm::StringLiteral kLaunchShared = "dc.launch_shared";

/// `i64 ()`: the item's place in its group, counting along x first. Each run of `kSubgroupSize` is a subgroup.
inline constexpr llvm::StringLiteral kLocalIndex = "dc.local_index";

/// `i64 ()`: `kLocalIndex` modulo `kSubgroupSize`.
inline constexpr llvm::StringLiteral kSubgroupLane = "dc.lane";

/// `void ()`. An item that has returned counts as having arrived.
inline constexpr llvm::StringLiteral kBarrier = "dc.barrier";

/// `i1 (i1)`: its argument, of which LLVM then knows nothing.
inline constexpr llvm::StringLiteral kOpaque = "dc.opaque";

/// `void ()`: does nothing, and keeps LLVM from peeling, splitting or merging the loop around it.
inline constexpr llvm::StringLiteral kConverge = "dc.converge";

/// The synchronisation scope of an atomic operation or fence that concerns one group only.
inline constexpr llvm::StringLiteral kGroupScope = "group";
bool has_group_scope(const llvm::Instruction& instruction);

enum class Combine : std::uint8_t { Add, Min, Max, UMin, UMax };

struct SubgroupOp {
  enum class Kind : std::uint8_t {
    Ballot,   ///< `i32 @dc.subgroup.ballot(i1)`
    Shuffle,  ///< `i32 @dc.subgroup.shuffle(i32 value, i32 lane)`; the own value if that lane takes no part.
    /// `T @dc.subgroup.reduce.T(T, i32 combine)`, for i32, i64, f32 and f64. Combines lanes 16 apart, then 8, 4, 2
    /// and 1, with the identity in lanes that take no part.
    Reduce,
    /// `T @dc.subgroup.scan.T(T)`: the sum of the lanes below. Adds the lane 1 below, then 2, 4, 8 and 16, with +0
    /// in lanes that take no part, and gives each lane the result of the one below.
    Scan,
  };
  Kind kind;
  Combine combine = Combine::Add;

  /// Whether all lanes that take part get the same result.
  bool is_uniform() const { return kind == Kind::Ballot || kind == Kind::Reduce; }
};

std::optional<SubgroupOp> as_subgroup_op(const llvm::Value* value);
llvm::Constant* identity_of(Combine combine, Type* type);
/// Of two numbers or vectors. `Min` and `Max` of floats skip a NaN, and put -0 below +0.
llvm::Value* emit_combine(llvm::IRBuilderBase& builder, Combine combine, llvm::Value* a, llvm::Value* b);

llvm::CallInst* emit_ballot(llvm::IRBuilderBase& builder, llvm::Value* vote);
llvm::Value* emit_local_index(llvm::IRBuilderBase& builder);
/// Of `kOpaque` or `kConverge`, with its arguments.
llvm::Value* emit_pin(llvm::IRBuilderBase& builder, llvm::StringRef name, llvm::ArrayRef<llvm::Value*> arguments);

bool is_barrier(const llvm::Value* value);
/// A barrier or a subgroup operation.
bool is_collective(const llvm::Value* value);
bool has_barrier(const llvm::Function& function);
bool has_subgroup_op(const llvm::Function& function);
bool uses_shared_memory(llvm::Function& kernel);

/// Whether `call` is one of the above, with the right type.
bool is_group_call(const llvm::CallBase& call);

/// Tells LLVM what it may and may not do with those of the above that the module declares.
void describe_group_calls(llvm::Module& module);

}  // namespace dc::compiler
