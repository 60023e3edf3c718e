/// What the runtime and the compiler tell each other about fusing kernels. The compiler describes each kernel once, in
/// formulas; the runtime puts the numbers of a launch into those, and asks for the fused kernels that it can prove.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "bundle/bundle.hpp"

namespace dc::bundle {

/// A place in `Effects::formulas`. The first is the unknown one.
using FormulaId = std::uint32_t;

/// An integer that a kernel computes, modulo 2 to the power of `bits`.
struct Formula {
  enum class Kind : std::uint8_t {
    Unknown,
    Constant,  ///< `number`
    Scalar,    ///< Is read `number` bytes into the scalar block.
    // The next six are positions along the axis `number`.
    GlobalId,
    LocalId,
    GroupId,
    GroupSize,
    GroupCount,
    GridSize,
    Add,
    Multiply,
    UnsignedDivide,
    Truncate,
    SignExtend,
    ZeroExtend,
    SignedMin,
    SignedMax,
    UnsignedMin,
    UnsignedMax,
    /// Start, step, turns: the start plus the step times any number from 0 to the turns.
    Induction,
    /// Start, step, limit: at least the turns of a loop that ends unless such a value is below the limit.
    SignedTurns,
    UnsignedTurns,
  };

  Kind kind = Kind::Unknown;
  std::uint32_t bits = 64;
  std::int64_t number = 0;
  std::vector<FormulaId> operands{};  ///< Each is an earlier one.
};

/// `less` is below `more`, or with `or_equal`, not above it.
struct Guard {
  FormulaId less = 0;
  FormulaId more = 0;
  bool or_equal = false;
  bool is_signed = false;
};

/// A place in a kernel that reads or writes a buffer.
struct Touch {
  std::uint32_t binding = 0;
  FormulaId offset = 0;  ///< In bytes from the start of the binding.
  std::uint64_t bytes = 0;
  bool writes = false;
  bool is_plain = false;  ///< It is neither atomic nor volatile.
  /// What holds whenever an item gets here. The outermost come first, and may keep the others from overflowing.
  std::vector<Guard> guards{};
  std::string location{};  ///< "file:line:column", in the user's code.
};

/// All that a kernel can do to its buffers.
struct Effects {
  std::string obstacle;  ///< If it can never be fused, why, after "it".
  bool sees_group = false;
  std::uint64_t private_bytes = 0;  ///< Of the local variables that stay in memory.
  std::vector<Formula> formulas;
  std::vector<Touch> touches;
  std::vector<std::uint32_t> observed;  ///< The bindings whose addresses matter beyond their touches.
};

/// A kernel that runs some others, one after the other, for each item.
struct Fusion {
  struct Member {
    std::uint32_t source = 0;  ///< Its place in `sources`.
    /// For each of its bindings, one of the fused kernel's, or with numbers beyond those, one of `private_bytes`.
    std::vector<std::uint32_t> bindings;
    /// For each of its parameters, where the fused kernel's scalar block has it.
    std::vector<std::uint32_t> offsets;
    /// For each of its touches that goes to private memory, in order, the offset there.
    std::vector<std::uint32_t> private_offsets;
  };

  Signature signature;
  std::vector<Member> members;
  /// Of eight bytes of the scalar block that are zero, which the compiler must not know.
  std::uint32_t zero_offset = 0;
  /// Memory of each item that stands in for a buffer.
  std::vector<std::uint32_t> private_bytes;
  /// The bindings that nothing else overlaps, unless both are only read.
  std::vector<std::uint32_t> unaliased;
  /// Bundles of one kernel each, with the same options.
  std::vector<std::string> sources;
};

std::string write_effects(const Effects& effects);
std::string write_fusion(const Fusion& fusion);

/// These throw `FormatError`.
Effects read_effects(std::string_view bytes);
Fusion read_fusion(std::string_view bytes);

}  // namespace dc::bundle
