#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>

namespace dc::compiler {

/// All that the CPU target knows about an instruction set under one operating system.
struct Isa {
  llvm::StringLiteral name;
  llvm::StringLiteral triple;
  llvm::StringLiteral processor;
  llvm::StringLiteral features;
  unsigned register_bits;
  bool has_fma;
  bool has_mask_registers;
  llvm::StringLiteral sleef_family;  ///< Of SLEEF's functions whose lanes do not influence each other.
  llvm::StringLiteral sleef_suffix;

  bool is_x86() const { return triple.starts_with("x86_64"); }
  /// Whether it has estimates of reciprocals that are the same on every processor.
  bool has_estimates() const { return is_x86() && register_bits == 512; }
  bool is_for_macos() const { return triple.contains("macos"); }
};

/// After an instruction set's name, asks for the build that runs one work-item at a time.
inline constexpr llvm::StringLiteral kScalarSuffix = "-scalar";

/// Best first.
llvm::ArrayRef<Isa> all_isas();

/// Of a target's name, with or without `kScalarSuffix`; null if there is none.
const Isa* find_isa(llvm::StringRef target);

/// The best that this machine runs; in a cross build, the baseline of the other.
const Isa& host_isa();

}  // namespace dc::compiler
