#include <llvm/IR/ConstantRange.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/ir/group_ops.hpp"
#include "compiler/variants/variant_passes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

/// Makes the users of a whole number see its known bits.
void apply_bits(Instruction& number, bundle::Bits bits) {
  const std::uint64_t all = maskTrailingOnes<std::uint64_t>(number.getType()->getIntegerBitWidth());
  if ((bits.mask & all) == 0) return;
  Constant* known = ConstantInt::get(number.getType(), bits.value & all);
  if ((bits.mask & all) == all) return replace_and_erase(&number, known);
  IRBuilder<> builder{number.getNextNode()};
  Value* rest = builder.CreateAnd(&number, ~bits.mask & all);
  number.replaceUsesWithIf(builder.CreateOr(rest, known), [&](const Use& use) { return use.getUser() != rest; });
}

void assume_scalars(const KernelFunction& kernel, const bundle::Assumptions& assumptions) {
  const ArrayRef<bundle::Bits> words =
      ArrayRef<bundle::Bits>(assumptions).drop_front(bundle::fact::scalars(*kernel.signature));
  for (const auto& [load, offset] : scalar_loads(*kernel.function)) {
    bundle::Bits bits;
    for (std::uint64_t byte = 0; byte < load->getType()->getIntegerBitWidth() / 8; ++byte) {
      const std::uint64_t at = offset + byte;
      if (at / 8 >= words.size()) break;
      bits.mask |= (words[at / 8].mask >> (at % 8 * 8) & 0xFF) << (byte * 8);
      bits.value |= (words[at / 8].value >> (at % 8 * 8) & 0xFF) << (byte * 8);
    }
    apply_bits(*load, bits);
  }
}

void assume_sizes(Function& kernel, const bundle::Assumptions& assumptions) {
  for (CallInst* call : calls_in(kernel)) {
    const std::optional<PositionQuery> query = as_position(call);
    if (!query) continue;
    const bundle::Bits grid = assumptions[bundle::fact::kGrid + query->axis];
    const bundle::Bits group = assumptions[bundle::fact::kGroup + query->axis];
    if (query->position == Position::GridSize) apply_bits(*call, grid);
    if (!group.is_exact()) continue;
    if (query->position == Position::GroupSize || query->position == Position::FullGroupSize) apply_bits(*call, group);
    if (query->position == Position::GroupId && grid.most() >> 62 == 0) {
      call->addRangeRetAttr({APInt{64, 0}, APInt{64, divideCeil(grid.most(), group.value)}});
    }
    if (query->position == Position::GroupCount) {
      // A back end counts groups of threads.
      IRBuilder<> builder{call};
      Value* size =
          grid.is_exact() ? builder.getInt64(grid.value) : emit_position(builder, Position::GridSize, query->axis);
      replace_and_erase(call, builder.CreateUDiv(builder.CreateAdd(size, builder.getInt64(group.value - 1)),
                                                 builder.getInt64(group.value)));
    }
  }
}

/// Whether an item may see what another has written, which LLVM would rule out for a `noalias` pointer.
bool exchanges_data(Function& kernel) {
  return any_of(instructions(kernel), [](const Instruction& each) {
    const auto* update = dyn_cast<AtomicRMWInst>(&each);
    if (update != nullptr && update->getOrdering() == AtomicOrdering::Monotonic && !each.isVolatile()) return false;
    const auto* call = dyn_cast<CallInst>(&each);
    return each.isAtomic() || each.isVolatile() || is_collective(&each) || (call != nullptr && call->isInlineAsm());
  });
}

void assume_bindings(const KernelFunction& kernel, const bundle::Assumptions& assumptions) {
  const bool exchanges = exchanges_data(*kernel.function);
  for (const Parameter& parameter : kernel.signature->parameters) {
    if (parameter.kind != Parameter::Kind::Buffer) continue;
    Argument& binding = *kernel.function->getArg(parameter.binding);
    const std::uint64_t address = assumptions[bundle::fact::kBindings + parameter.binding].most();
    const Align alignment{std::uint64_t{1} << countr_zero(address | ~bundle::fact::kAddress)};
    if (alignment > 1) binding.addAttr(Attribute::getWithAlignment(binding.getContext(), alignment));
    if (assumptions[bundle::fact::kOverlap].are_zero(1) && !(exchanges && parameter.is_output())) {
      binding.addAttr(Attribute::NoAlias);
    }
  }
}

}  // namespace

SmallVector<std::pair<LoadInst*, std::uint64_t>> scalar_loads(Function& kernel) {
  SmallVector<std::pair<LoadInst*, std::uint64_t>> loads;
  for (Instruction& instruction : instructions(kernel)) {
    auto* load = dyn_cast<LoadInst>(&instruction);
    if (load == nullptr || !load->isSimple() || !load->getType()->isIntegerTy()) continue;
    const unsigned bits = load->getType()->getIntegerBitWidth();
    APInt offset{64, 0};
    const Value* base =
        load->getPointerOperand()->stripAndAccumulateConstantOffsets(kernel.getDataLayout(), offset, true);
    if (base == kernel.getArg(kernel.arg_size() - 1) && bits % 8 == 0 && bits <= 64 && offset.isNonNegative()) {
      loads.emplace_back(load, offset.getZExtValue());
    }
  }
  return loads;
}

void bound_ids(Function& kernel, const std::array<std::uint64_t, 3>& grid, const std::array<std::uint64_t, 3>& group) {
  for (CallInst* call : calls_in(kernel)) {
    const std::optional<PositionQuery> query = as_position(call);
    if (!query || query->position > Position::LocalId) continue;
    const std::uint64_t limit = (query->position == Position::GlobalId ? grid : group)[query->axis];
    call->removeRetAttr(Attribute::Range);
    if (limit == 1) {
      replace_and_erase(call, ConstantInt::get(call->getType(), 0));
    } else if (limit != 0 && limit >> 62 == 0) {
      call->addRangeRetAttr({APInt{64, 0}, APInt{64, limit}});
    }
  }
}

void assume(const KernelFunction& kernel, const bundle::Assumptions& assumptions) {
  assume_scalars(kernel, assumptions);
  assume_sizes(*kernel.function, assumptions);
  assume_bindings(kernel, assumptions);
  std::array<std::uint64_t, 3> grid{};
  std::array<std::uint64_t, 3> group{};
  for (unsigned axis = 0; axis < 3; ++axis) {
    grid[axis] = assumptions[bundle::fact::kGrid + axis].most();
    group[axis] = assumptions[bundle::fact::kGroup + axis].most();
  }
  bound_ids(*kernel.function, grid, group);
}

}  // namespace dc::compiler
