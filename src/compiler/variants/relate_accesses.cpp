/// Indices are mostly computed in 32 bits and then widened, and LLVM sees through that only while it can rule out
/// overflow. Here they are polynomials modulo a power of two. That is enough: two addresses within one object that is
/// shorter than half the modulus differ by exactly what their polynomials do.
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/Operator.h>
#include <llvm/Support/KnownBits.h>

#include <cmath>
#include <map>

#include "compiler/analysis/evolution.hpp"
#include "compiler/ir/group_ops.hpp"
#include "compiler/variants/variant_passes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

constexpr unsigned kMostTerms = 16;
constexpr unsigned kMostFactors = 4;
/// A value that has been through fewer bits than this stands for itself.
constexpr unsigned kFewestBits = 31;

/// Values by their numbers, which unlike their addresses are the same in every run. Sorted; none for a constant.
using Factors = SmallVector<unsigned, 2>;

struct Polynomial {
  std::map<Factors, std::uint64_t> terms;
  unsigned bits = 64;  ///< The low bits in which it agrees with what it describes.

  static Polynomial of(std::uint64_t constant) { return {{{{}, constant}}}; }

  void add(const Polynomial& other, std::uint64_t times) {
    if (times == 0) return;
    bits = std::min<unsigned>(bits, other.bits + countr_zero(times));
    for (const auto& [factors, coefficient] : other.terms) {
      terms[factors] += coefficient * times;
      if (terms[factors] == 0) terms.erase(factors);
    }
  }

  Polynomial times(std::uint64_t factor) const {
    Polynomial product;
    product.add(*this, factor);
    return product;
  }

  Polynomial times(const Polynomial& other) const {
    Polynomial product{{}, std::min(bits, other.bits)};
    for (const auto& [left, a] : terms) {
      for (const auto& [right, b] : other.terms) {
        Factors factors;
        std::merge(left.begin(), left.end(), right.begin(), right.end(), std::back_inserter(factors));
        product.add({{{factors, a}}}, b);
      }
    }
    return product;
  }

  std::optional<Polynomial> shifted_down(unsigned count) const {
    if (bits <= count) return std::nullopt;
    Polynomial quotient{terms, bits - count};
    for (auto& [factors, coefficient] : quotient.terms) {
      if (static_cast<unsigned>(countr_zero(coefficient)) < count) return std::nullopt;
      coefficient = static_cast<std::int64_t>(coefficient) >> count;
    }
    return quotient;
  }

  bool is_small() const {
    return terms.size() <= kMostTerms &&
           all_of(terms, [](const auto& term) { return term.first.size() <= kMostFactors; });
  }
};

struct Address {
  Value* root;
  Polynomial offset;
  const std::vector<Value*>& leaves;  ///< What the factors stand for.
};

class AddressAnalysis {
 public:
  explicit AddressAnalysis(const DataLayout& layout) : layout_(layout) {}

  Address of(Value* pointer) {
    auto* step = dyn_cast<GEPOperator>(pointer);
    if (step == nullptr) return {pointer, {}, leaves_};
    Address address = of(step->getPointerOperand());
    for (auto index = gep_type_begin(step); index != gep_type_end(step); ++index) {
      if (StructType* record = index.getStructTypeOrNull()) {
        const auto field = cast<ConstantInt>(index.getOperand())->getZExtValue();
        address.offset.add(Polynomial::of(1), layout_.getStructLayout(record)->getElementOffset(field));
      } else {
        address.offset.add(number(index.getOperand()), index.getSequentialElementStride(layout_));
      }
    }
    return address;
  }

  Align alignment(const Address& address) const {
    const auto zeros = [&](const Value* value) { return computeKnownBits(value, layout_).countMinTrailingZeros(); };
    unsigned least = std::min({6U, address.offset.bits, zeros(address.root)});
    for (const auto& [factors, coefficient] : address.offset.terms) {
      unsigned own = countr_zero(coefficient);
      for (const unsigned factor : factors) own += zeros(leaves_[factor]);
      least = std::min(least, own);
    }
    return Align{std::uint64_t{1} << least};
  }

 private:
  Polynomial number(Value* value) {
    if (const auto known = numbers_.find(value); known != numbers_.end()) return known->second;
    const unsigned width = value->getType()->getScalarSizeInBits();
    std::optional<Polynomial> found = width <= 64 && ++depth_ < kDeepest ? expand(value) : std::nullopt;
    depth_ -= width <= 64 ? 1 : 0;
    if (!found || !found->is_small() || found->bits < kFewestBits) {
      found = Polynomial{{{Factors{static_cast<unsigned>(leaves_.size())}, 1}}};
      leaves_.push_back(value);
    }
    found->bits = std::min(found->bits, width);
    return numbers_[value] = *found;
  }

  std::optional<Polynomial> expand(Value* value) {
    if (const auto* constant = dyn_cast<ConstantInt>(value)) return Polynomial::of(constant->getSExtValue());
    if (isa<TruncInst, SExtInst, ZExtInst>(value)) return number(cast<Instruction>(value)->getOperand(0));
    const auto* step = dyn_cast<BinaryOperator>(value);
    if (step == nullptr) return std::nullopt;
    Polynomial left = number(step->getOperand(0));
    const auto* constant = dyn_cast<ConstantInt>(step->getOperand(1));
    if (step->isShift() && (constant == nullptr || constant->uge(constant->getBitWidth()))) return std::nullopt;
    switch (step->getOpcode()) {
      case Instruction::Or:
        if (!cast<PossiblyDisjointInst>(step)->isDisjoint()) return std::nullopt;
        [[fallthrough]];
      case Instruction::Add: left.add(number(step->getOperand(1)), 1); return left;
      case Instruction::Sub: left.add(number(step->getOperand(1)), ~std::uint64_t{0}); return left;
      case Instruction::Mul:
        return constant != nullptr ? left.times(constant->getSExtValue()) : left.times(number(step->getOperand(1)));
      case Instruction::Shl: return left.times(std::uint64_t{1} << constant->getZExtValue());
      case Instruction::LShr:
      case Instruction::AShr: return left.shifted_down(constant->getZExtValue());
      case Instruction::And: {
        if (constant == nullptr) return std::nullopt;
        // LLVM leaves out of a mask the bits that it knows to be zero.
        const APInt kept = constant->getValue() | computeKnownBits(step->getOperand(0), layout_).Zero;
        left.bits = std::min(left.bits, kept.countr_one());
        return left;
      }
      default: return std::nullopt;
    }
  }

  static constexpr unsigned kDeepest = 64;

  const DataLayout& layout_;
  DenseMap<Value*, Polynomial> numbers_;
  std::vector<Value*> leaves_;
  unsigned depth_ = 0;
};

/// The bits in which two offsets from `root` must agree to be the same.
unsigned bits_needed(const Value* root, const KernelFunction& kernel, const bundle::Assumptions& assumptions) {
  const Value* object = getUnderlyingObject(root);
  if (isa<AllocaInst, GlobalVariable>(object) || callee_name(object) == kLaunchShared) return kFewestBits;
  const auto* binding = dyn_cast<Argument>(object);
  if (binding == nullptr || binding->getArgNo() >= kernel.signature->binding_count ||
      !assumptions[bundle::fact::kBindings + binding->getArgNo()].are_zero(bundle::fact::kLong)) {
    return 64;
  }
  return Log2_64(bundle::fact::short_limit(bundle::buffer_parameter(*kernel.signature, binding->getArgNo()))) + 1;
}

/// The address as a sum in 64 bits; null unless that stays within half the modulus, as the offset of an access does.
Value* widened(const Address& address, ScalarEvolution& scalars, Instruction& access) {
  const unsigned bits = address.offset.bits;
  if (bits == 64 || !isa<Argument, GlobalVariable>(address.root)) return nullptr;
  const auto constant = [&](std::uint64_t coefficient) { return SignExtend64(coefficient, bits); };
  double most = 0;
  for (const auto& [factors, coefficient] : address.offset.terms) {
    double own = std::abs(static_cast<double>(constant(coefficient)));
    for (const unsigned factor : factors) {
      Value* value = address.leaves[factor];
      if (value->getType()->getIntegerBitWidth() < 32 || value->getType()->getIntegerBitWidth() > 64) return nullptr;
      own *= scalars.getSignedRange(scalars.getSCEV(value)).abs().getUnsignedMax().roundToDouble();
    }
    most += own;
  }
  if (most >= std::ldexp(1.0, static_cast<int>(bits) - 2)) return nullptr;
  IRBuilder<> builder{&access};
  Value* pointer = address.root;
  for (const auto& [factors, coefficient] : reverse(address.offset.terms)) {
    Value* term = builder.getInt64(constant(coefficient));
    for (const unsigned factor : factors)
      term = builder.CreateMul(builder.CreateSExt(address.leaves[factor], term->getType()), term);
    pointer = builder.CreatePtrAdd(pointer, term);
  }
  return pointer;
}

}  // namespace

void relate_accesses(const KernelFunction& kernel, const bundle::Assumptions& assumptions, bool widens) {
  struct Leader {
    Value* pointer;
    std::uint64_t constant;
    unsigned bits;
  };
  Evolution evolution{*kernel.function};
  AddressAnalysis addresses{kernel.function->getDataLayout()};
  for (BasicBlock& block : *kernel.function) {
    std::map<std::pair<Value*, decltype(Polynomial::terms)>, Leader> leaders;
    for (Instruction& access : block) {
      Value* pointer = getLoadStorePointerOperand(&access);
      if (pointer == nullptr) continue;
      const Address address = addresses.of(pointer);
      const Align alignment = std::max(addresses.alignment(address), getLoadStoreAlignment(&access));
      auto* load = dyn_cast<LoadInst>(&access);
      load != nullptr ? load->setAlignment(alignment) : cast<StoreInst>(access).setAlignment(alignment);

      if (address.offset.bits < bits_needed(address.root, kernel, assumptions)) continue;
      auto variable = address.offset.terms;
      const std::uint64_t constant = variable[{}];
      variable.erase(Factors{});
      if (variable.empty()) continue;
      const auto [place, is_new] =
          leaders.try_emplace({address.root, variable}, Leader{pointer, constant, address.offset.bits});
      Leader& leader = place->second;
      if (Value* wide = is_new && widens ? widened(address, evolution.scalars, access) : nullptr) leader.pointer = wide;
      const std::int64_t distance =
          SignExtend64(constant - leader.constant, std::min(leader.bits, address.offset.bits));
      access.setOperand(load != nullptr ? LoadInst::getPointerOperandIndex() : StoreInst::getPointerOperandIndex(),
                        distance != 0
                            ? IRBuilder<>{&access}.CreatePtrAdd(
                                  leader.pointer, ConstantInt::get(Type::getInt64Ty(access.getContext()), distance))
                            : leader.pointer);
    }
  }
}

}  // namespace dc::compiler
