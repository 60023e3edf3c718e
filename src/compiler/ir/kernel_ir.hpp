/// Kernel IR: LLVM IR in the normal form that every front end produces and every target consumes.
///
///   - Each defined function is a kernel: `void (ptr binding..., ptr scalars)`, with the attribute "dc.kernel".
///   - It calls only LLVM's target-independent intrinsics and the `dc.*` functions declared in this folder.
///   - Globals are constant or shared by a group, stack objects have a fixed size, and nothing unwinds.
///   - No integer division has a divisor of zero, or overflows.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace dc::compiler {

using llvm::Type;  // Rather than dc::Type, which describes a parameter.

/// Stored in bundles. A change that old IR does not satisfy needs a new number and a migration in `read_kernel_ir`.
inline constexpr std::uint32_t kIrVersion = 1;

inline constexpr llvm::StringLiteral kKernelAttribute = "dc.kernel";

/// Stack memory of one work-item. CUDA allows no more.
inline constexpr std::uint64_t kMaxPrivateBytes = 512 * 1024;

/// `i64 @dc.<name>(i32 axis)`, with a constant axis. Under `Edge::Smaller`, `GroupSize` is that of the item's own
/// group, and `FullGroupSize` is what the launch asked for; otherwise the two are the same.
enum class Position : std::uint8_t { GlobalId, LocalId, GroupId, GroupSize, GroupCount, GridSize, FullGroupSize };
inline constexpr int kPositionCount = 7;

struct PositionQuery {
  Position position;
  unsigned axis;
};

llvm::Function* declare_position(llvm::Module& module, Position position);
llvm::Value* emit_position(llvm::IRBuilderBase& builder, Position position, unsigned axis);
std::optional<PositionQuery> as_position(const llvm::Value* value);

/// `void @dc.trap(i32 site)`: stops the work-item and reports the site to the host.
inline constexpr llvm::StringLiteral kTrap = "dc.trap";
llvm::Function* declare_trap(llvm::Module& module);
/// In place of a site, for an item that has said by other means why it stops.
inline constexpr std::uint32_t kUnreportedSite = 0xFFFFFFFE;

/// `ptr @dc.bounds(ptr element, i64 index, i64 size, i32 axis)`: gives `element`, which the source picked by `index`
/// from `size` elements. The axis is 0 in a span, and 1, 2 or 3 for x, y or z of a view. Only checked mode heeds it.
inline constexpr llvm::StringLiteral kBounds = "dc.bounds";

/// `void @dc.print(i32 format, ...)`: prints with one of the kernel's formats. A number is an `i64` that holds its
/// bits, and a string is a `ptr` and an `i64` that limits its length.
inline constexpr llvm::StringLiteral kPrint = "dc.print";

/// `i1 @dc.is_native()` and `i64 @dc.clock()`, as kernel/ring_queue.hpp describes them.
inline constexpr llvm::StringLiteral kIsNative = "dc.is_native";
inline constexpr llvm::StringLiteral kClock = "dc.clock";

/// Declares a function whose result depends on its arguments alone, and that may be called when it need not be.
llvm::Function* declare_pure(llvm::Module& module, const llvm::Twine& name, llvm::Type* result,
                             llvm::ArrayRef<llvm::Type*> parameters);

/// The name of the function that `value` calls directly, else "".
llvm::StringRef callee_name(const llvm::Value* value);

/// A copy, so that the caller may replace them.
llvm::SmallVector<llvm::CallInst*> calls_in(llvm::Function& function);

void replace_and_erase(llvm::Instruction* old, llvm::Value* replacement);

/// Gives a kernel's last argument its name, and tells LLVM what it may assume of the block.
void describe_scalars(llvm::Argument& scalars, std::uint32_t bytes);

/// Gives `outer`, into which `inner` will be inlined, a scope for debug information, and makes that the builder's.
void open_artificial_scope(llvm::Function& outer, const llvm::Function& inner, llvm::IRBuilderBase& builder);

std::uint64_t private_bytes(const llvm::Function& kernel);

/// Throws `CompileError` unless `module` is in the normal form.
void verify_kernel_ir(llvm::Module& module);

/// Throws `CompileError` unless `module` is valid LLVM IR. `stage` names what ran last.
void verify_llvm_ir(const llvm::Module& module, std::string_view stage);

std::string write_bitcode(const llvm::Module& module);
std::unique_ptr<llvm::Module> read_bitcode(std::string_view bitcode, llvm::LLVMContext& context);
/// Reads and verifies only the kernel of this name, or all if it is empty.
std::unique_ptr<llvm::Module> read_kernel_ir(std::string_view bitcode, std::uint32_t version,
                                             llvm::LLVMContext& context, std::string_view kernel = {});

}  // namespace dc::compiler
