/// Variants are made from kernel IR and are kernel IR, so every target builds them.
#pragma once

#include "bundle/variant.hpp"
#include "compiler/targets/lowering.hpp"

namespace dc::compiler {

/// What kind of code a target makes, as far as variants care.
enum class Machine : std::uint8_t { Cpu, Ptx, Source };

/// On a binding whose stores should go past the caches.
inline constexpr llvm::StringLiteral kStreamsAttribute = "dc.streams";

/// Says which of the assumptions a variant can use, and which tunings are worth a try. Spoils the kernel.
/// `has_estimates` if the target heeds that member of a tuning.
bundle::VariantPlan plan_variant(const KernelFunction& kernel, const bundle::Assumptions& assumptions, Machine machine,
                                 bool has_estimates);

/// Ensures: the kernel is right only for launches that the assumptions admit, and does the work of a thread: its
/// positions are those of threads, apart from the grid's size. Returns its signature as such.
Signature specialize(const KernelFunction& kernel, const bundle::Variant& variant, Machine machine);

/// The threads of a variant's launch along an axis; 0 if that is not known.
std::uint64_t known_threads(const bundle::Variant& variant, unsigned axis);

}  // namespace dc::compiler
