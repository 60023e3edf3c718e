/// Which tunings could suit a kernel follows from its form alone. Which of them is quickest is left to the clock.
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <map>
#include <span>

#include "compiler/ir/group_ops.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/variants/variant_passes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

using Sides = std::array<std::uint32_t, 3>;
using bundle::Tuning;
namespace fact = bundle::fact;

/// Of a thread. More would take long to compile, and overflow the instruction cache.
constexpr std::uint64_t kMostInstructions = 12000;
constexpr std::uint64_t kMostThreadPrivateBytes = 2048;

std::uint32_t product(const Sides& sides) { return sides[0] * sides[1] * sides[2]; }

bool has_reciprocal(Function& kernel) {
  using namespace PatternMatch;
  return any_of(instructions(kernel), [](Instruction& each) { return match(&each, m_FDiv(m_FPOne(), m_Value())); });
}

/// What the kernel cannot tell need not hold, so that the variant suits more launches.
bundle::Assumptions useful(const KernelFunction& kernel, bundle::Assumptions assumptions, bool is_grouped) {
  const Signature& signature = *kernel.signature;
  std::vector<std::uint64_t> read(assumptions.size() - fact::scalars(signature));
  for (const auto& [load, offset] : scalar_loads(*kernel.function)) {
    const std::uint64_t end = std::min(offset + load->getType()->getIntegerBitWidth() / 8, 8 * read.size());
    for (std::uint64_t at = offset; at < end; ++at) read[at / 8] |= std::uint64_t{0xFF} << (at % 8 * 8);
  }
  for (auto [bits, mask] : zip(drop_begin(assumptions, fact::scalars(signature)), read)) {
    bits = {bits.mask & mask, bits.value & mask};
  }
  const bool is_one_size = all_of(seq(3), [&](int axis) {
    const bundle::Bits group = assumptions[fact::kGroup + axis];
    return group.is_exact() &&
           (!bundle::shrinks_edge_groups(signature) || assumptions[fact::kGrid + axis].is_multiple_of(group.value));
  });
  if (!is_grouped || !is_one_size) std::fill_n(assumptions.begin() + fact::kGroup, 3, bundle::Bits{});
  return assumptions;
}

class Planner {
 public:
  Planner(const KernelFunction& kernel, const bundle::Assumptions& assumptions, bool is_grouped)
      : kernel_(kernel),
        assumptions_(assumptions),
        is_grouped_(is_grouped),
        size_(kernel.function->getInstructionCount()),
        has_loop_(!LoopInfo{DominatorTree{*kernel.function}}.empty()) {
    may_coarsen_ = can_coarsen(*kernel.function) && (!is_grouped || group(0) != 0);
    for (unsigned axis = 0; axis < 3; ++axis) rank_ = side(axis) > 1 ? axis + 1 : rank_;
  }

  std::vector<Tuning> for_gpu() {
    if (is_grouped_) {
      for (const Sides& items : rank_ == 1 ? std::vector<Sides>{{4, 1, 1}, {1, 1, 1}, {2, 1, 1}, {8, 1, 1}}
                                           : std::vector<Sides>{{2, 2, 1},
                                                                {1, 1, 1},
                                                                {4, 2, 1},
                                                                {2, 4, 1},
                                                                {4, 4, 1},
                                                                {1, 4, 1},
                                                                {4, 1, 1},
                                                                {1, 8, 1},
                                                                {2, 1, 1},
                                                                {1, 2, 1}}) {
        offer({.items = items, .unroll = 4});
      }
      offer({});
      for (const std::uint32_t items : {1, 2}) offer({.items = {items, 1, 1}, .unroll = kGenerousUnroll});
    } else if (rank_ == 1) {
      for (const std::uint32_t items : {4, 1, 2}) {
        for (const std::uint32_t threads : {256, 128}) offer({{items, 1, 1}, {threads, 1, 1}, 4});
      }
      offer({{8, 1, 1}, {128, 1, 1}, 2});
      offer({{4, 1, 1}, {512, 1, 1}, 1});
      offer({{1, 1, 1}, {512, 1, 1}, 1});
      if (has_loop_) offer({{1, 1, 1}, {64, 1, 1}, 8});
      offer({{1, 1, 1}, {128, 1, 1}, kGenerousUnroll});
    } else {
      offer({{4, 4, 1}, has_loop_ ? Sides{16, 16, 1} : Sides{32, 4, 1}, 4});
      offer({{1, 1, 1}, {32, 8, 1}, 4});
      offer({{4, 1, 1}, {32, 8, 1}, 4});
      offer({{1, 4, 1}, {32, 8, 1}, 4});
      if (has_loop_) offer({{8, 8, 1}, {16, 8, 1}, 4});
      offer({{4, 8, 1}, {32, 4, 1}, 4});
      offer({{4, 4, 1}, {8, 16, 1}, 4});
      if (rank_ == 3) offer({{4, 2, 2}, {32, 4, 1}, 4});
      if (rank_ == 3) offer({{1, 2, 4}, {64, 4, 1}, 4});
      offer({{2, 2, 1}, {32, 8, 1}, 4});
      offer({{1, 8, 1}, {64, 2, 1}, 4});
      offer({{1, 1, 1}, {8, 16, 1}, 4});
      offer({{1, 1, 1}, {128, 1, 1}, 1});
    }
    return candidates_;
  }

  std::vector<Tuning> for_cpu(bool has_estimates) {
    // A group that the kernel cannot see is only the unit in which threads share out the grid.
    const Sides unit = is_grouped_ ? Sides{} : Sides{64, 1, 1};
    const bool may_stream = any_of(kernel_.signature->parameters, [&](const Parameter& parameter) {
      return can_stream(kernel_, parameter, assumptions_);
    });
    const bool has_own_width = kernel_.signature->attributes.vector_width != 0 || has_subgroup_op(*kernel_.function);
    const auto offer_rows = [&](std::uint32_t rows, std::uint32_t registers, std::uint32_t strip, bool streams) {
      if (is_grouped_) strip = 0;
      offer({.items = {1, rows, 1},
             .group = strip != 0 ? Sides{64, 16, 1} : unit,
             .registers = has_own_width ? 0 : registers,
             .strip = strip,
             .streams = streams && may_stream});
    };
    offer_rows(1, 0, 0, false);
    offer_rows(1, 0, 0, true);
    offer_rows(1, 4, 0, true);
    if (!has_own_width && !is_grouped_ && divergence(0, 4).value_or(1) > 0.25)
      offer({.group = unit, .is_scalar = true});
    // Unrolled, a loop along each item's own row has records in place of gathers.
    if (has_loop_ && !has_own_width) offer({.group = unit, .unroll = 8, .registers = 2});
    if (has_estimates && has_reciprocal(*kernel_.function)) offer({.group = unit, .estimates = true});
    if (rank_ > 1) {
      offer_rows(4, 2, 0, true);
      offer_rows(4, 2, 64, false);
      offer_rows(8, 2, 32, false);
      offer_rows(4, 4, 64, false);
      offer_rows(16, 1, 0, true);
      offer_rows(2, 2, 0, true);
      offer_rows(8, 1, 0, false);
    }
    offer_rows(1, 1, 0, true);
    if (rank_ == 1) offer({.group = unit, .unroll = kGenerousUnroll, .streams = may_stream});
    offer_rows(1, 4, 0, false);
    offer_rows(1, 2, 0, true);
    if (rank_ > 1) offer_rows(1, 0, 64, false);
    return candidates_;
  }

 private:
  std::uint64_t side(unsigned axis) const { return assumptions_[fact::kGrid + axis].most(); }
  std::uint32_t group(unsigned axis) const { return assumptions_[fact::kGroup + axis].value; }

  /// Nothing if so many items cannot share a thread along that axis.
  std::optional<double> divergence(unsigned axis, unsigned count) {
    if (!may_coarsen_ || count > side(axis)) return std::nullopt;
    if (const auto known = divergences_.find({axis, count}); known != divergences_.end()) return known->second;
    ValueToValueMapTy map;
    Function* copy = CloneFunction(kernel_.function, map);
    if (!has_barrier(*copy)) {
      const auto known = [&](unsigned each) { return assumptions_[fact::kGrid + each].is_exact() ? side(each) : 0; };
      fold_margins(*copy, {known(0), known(1), known(2)}, 1);
      expect_interior(*copy, {axis == 0, axis == 1, axis == 2}, {});
    }
    const std::optional<double> part = divergent_part(*copy, {axis, count});
    copy->eraseFromParent();
    return divergences_[{axis, count}] = part;
  }

  bool suits(const Sides& items) {
    const std::uint64_t count = product(items);
    if (count == 1) return true;
    if (count * size_ > kMostInstructions || count * private_bytes(*kernel_.function) > kMostThreadPrivateBytes)
      return false;
    return all_of(seq(3), [&](int axis) {
      if (items[axis] == 1) return true;
      if (is_grouped_ && group(axis) % items[axis] != 0) return false;
      // Items that mostly run one after the other share little but the start of their thread.
      const std::optional<double> part = divergence(axis, items[axis]);
      return part && (*part < 0.75 || count <= 4);
    });
  }

  void offer(Tuning tuning) {
    if (!suits(tuning.items)) return;
    if (!has_loop_ || has_subgroup_op(*kernel_.function)) tuning.unroll = 1;
    if (is_grouped_) {
      for (unsigned axis = 0; axis < 3; ++axis) tuning.group[axis] = group(axis) / tuning.items[axis];
    }
    if (!is_contained(candidates_, tuning)) candidates_.push_back(tuning);
  }

  const KernelFunction& kernel_;
  const bundle::Assumptions& assumptions_;
  bool is_grouped_;
  std::uint64_t size_;
  bool has_loop_;
  unsigned rank_ = 1;
  bool may_coarsen_ = false;
  std::map<std::pair<unsigned, unsigned>, std::optional<double>> divergences_;
  std::vector<Tuning> candidates_;
};

}  // namespace

bundle::VariantPlan plan_variant(const KernelFunction& kernel, const bundle::Assumptions& assumptions, Machine machine,
                                 bool has_estimates) {
  if (assumptions.size() != fact::count(*kernel.signature)) return {};
  run_llvm_passes(*kernel.function, "sroa,early-cse,adce");
  const bool is_grouped = kernel.signature->needs_whole_groups || sees_groups(*kernel.function);
  bundle::VariantPlan plan{useful(kernel, assumptions, is_grouped), {}};
  if (folds_an_overflow(kernel, plan.assumptions)) {
    std::ranges::fill(std::span{plan.assumptions}.subspan(fact::scalars(*kernel.signature)), bundle::Bits{});
    if (folds_an_overflow(kernel, plan.assumptions)) return plan;
  }
  prepare_variant(kernel, {plan.assumptions, {}}, machine);
  Planner planner{kernel, plan.assumptions, is_grouped};
  plan.candidates = machine == Machine::Cpu ? planner.for_cpu(has_estimates) : planner.for_gpu();
  return plan;
}

}  // namespace dc::compiler
