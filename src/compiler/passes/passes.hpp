/// The passes that take a front end's module to kernel IR, in the order in which `normalize` runs them, and the passes
/// that targets share.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/StringRef.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bundle/bundle.hpp"
#include "compiler/passes/diagnostics.hpp"

namespace llvm {
class CallBase;
class Function;
class Module;
class TargetMachine;
}  // namespace llvm

namespace dc::compiler {

/// A front end's wrapper around one kernel: `void ()`, fetching its arguments through `dc.entry.binding(position)` and
/// `dc.entry.scalars(position)`.
struct KernelEntry {
  std::string wrapper;         ///< The function's name in the module.
  std::vector<int> positions;  ///< For each parameter of the signature, its position in the source.
  bundle::Kernel kernel;
};

struct NormalizeOptions {
  /// Leaves variables in memory, where a debugger finds them.
  bool keep_variables = false;
  /// Gives the module of library functions written in C++. Called only if one may be needed.
  llvm::function_ref<std::unique_ptr<llvm::Module>()> support_library;
  /// If given, a kernel that no device could run is moved from the entries to here, and is no error.
  std::vector<bundle::Refusal>* refusals = nullptr;
};

/// On a constant global that the kernel itself sets before each use. Every work-item gets a copy.
inline constexpr llvm::StringLiteral kPrivateAttribute = "dc.private";

/// `void (ptr message)`: a trap whose message is this literal.
inline constexpr llvm::StringLiteral kFail = "dc.fail";

/// Ensures: `module` is kernel IR and each entry's trap sites and formats are filled in, unless `diagnostics` has
/// failed.
void normalize(llvm::Module& module, std::vector<KernelEntry>& entries, const NormalizeOptions& options,
               Diagnostics& diagnostics);

/// Needs: the front end's linkage. Ensures: C's `printf`, `puts` and `putchar` are `dc.*` calls for `number_prints`.
void name_print_functions(llvm::Module& module);

/// Ensures: the module holds only what `roots` reach, and only they are visible from outside.
void keep_reachable(llvm::Module& module, llvm::ArrayRef<llvm::Function*> roots);

/// Ensures: nothing unwinds. The user's `throw` and `catch` are errors; a library's `throw` is left as a trap.
void remove_exceptions(llvm::Module& module, Diagnostics& diagnostics);

/// Ensures: C's maths functions have become exact intrinsics, `dc.math` calls, or calls to a linked definition.
void resolve_library_calls(llvm::Module& module, const NormalizeOptions& options);

/// Needs: library calls resolved. Reports, at the user's line, whatever a device cannot run.
void check_device_code(llvm::ArrayRef<llvm::Function*> wrappers, Diagnostics& diagnostics);

/// Ensures: every integer division has some result. Must run before inlining, which folds: LLVM takes a division by
/// zero as proof that the code around it never runs, and on a CPU it raises a signal.
void guard_divisions(llvm::Function& function);

/// What a shift by the width of its type, or more, does.
enum class LongShift : std::uint8_t { Wraps, Empties };

/// Ensures: such a shift, and a float converted to an integer that cannot hold it, give what they do on a GPU. Must run
/// before inlining.
void define_overflows(llvm::Function& function, LongShift rule);

/// Needs: variables in memory. Ensures: each number that the user's code gives to a variable is marked for
/// `inline_helpers`, which leaves the variable's name on it as `kNameMetadata`.
void mark_variables(llvm::Module& module, Diagnostics& diagnostics);
/// Needs: helpers inlined. Turns the marks into that metadata.
void name_marked_values(llvm::Module& module);
inline constexpr llvm::StringLiteral kNameMetadata = "dc.name";

/// Needs: no recursion. Ensures: only `roots` are defined.
void inline_helpers(llvm::Module& module, llvm::ArrayRef<llvm::Function*> roots, bool keep_variables);

/// What to tell the user if `call` ends the program on the host: `abort`, a failed `assert`, a library's `throw`.
std::optional<std::string> trap_message(const llvm::CallBase& call);
bool is_trap_function(llvm::StringRef name);

/// Needs: helpers inlined. Ensures: each call that has a `trap_message` is a `dc.trap` of one of the returned sites.
std::vector<bundle::TrapSite> number_traps(llvm::Function& wrapper, Diagnostics& diagnostics);

/// Needs: helpers inlined. Ensures: each call that prints is a `kPrint` of one of the returned formats.
std::vector<std::string> number_prints(llvm::Function& wrapper, Diagnostics& diagnostics);

/// Needs: helpers inlined. Replaces the wrapper by a function that takes bindings and a scalar block, and returns it.
llvm::Function* bind_arguments(llvm::Function& wrapper, const KernelEntry& entry);

enum class Nativeness : std::uint8_t { None, Cpu, Ptx };

/// Ensures: no `kIsNative` or `kClock` is left, nor the code that the target rules out.
void settle_nativeness(llvm::Function& kernel, Nativeness target);

/// Ensures: each `kMultiplyAdd` is an `llvm.fma` if `fuse`, else a multiply and an add.
void lower_multiply_add(llvm::Function& kernel, bool fuse);

/// Ensures: `fmin` and `fmax` are comparisons. On x86, which of +0 and -0 they give would depend on the order in which
/// LLVM happens to leave their operands.
void settle_ties(llvm::Function& kernel);

/// Ensures: `memcpy`, `memmove` and `memset` have become loads and stores.
void expand_memory_intrinsics(llvm::Function& kernel);

/// Ensures: a load from one of several addresses, as after `std::max(a[i], b[i])`, has become a choice among loads, if
/// each address has been accessed before, and so is valid.
void split_chosen_loads(llvm::Function& kernel);

/// Ensures: short vectors, which the host's calling convention leaves behind, are taken apart where possible.
void scalarize_vectors(llvm::Function& kernel);

/// Ensures: each `dc.trap` fills in the `dc_fault` at `kFaultRecord` and returns. The target must then replace the
/// calls to `kFaultRecord` (`ptr ()`) and `kLaunchTag` (`i64 ()`).
void lower_traps(llvm::Function& kernel);
inline constexpr llvm::StringLiteral kFaultRecord = "dc.fault_record";
inline constexpr llvm::StringLiteral kLaunchTag = "dc.launch_tag";

/// Runs LLVM's passes, named as for `opt -passes=`. They invent no library call. `machine` may be null.
void run_llvm_passes(llvm::Module& module, llvm::StringRef pipeline, llvm::TargetMachine* machine = nullptr);
void run_llvm_passes(llvm::Function& function, llvm::StringRef pipeline, llvm::TargetMachine* machine = nullptr);

}  // namespace dc::compiler
