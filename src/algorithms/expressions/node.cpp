#include "algorithms/expressions/node.hpp"

#include <dotcompute/error.hpp>

#include <algorithm>
#include <bit>
#include <unordered_map>
#include <unordered_set>

namespace dc::detail {
namespace {

/// In the order of `Operation`. kernels/arithmetic.hpp has the functions that are not of the kernel language.
constexpr std::string_view kPatterns[] = {
    // clang-format off
    "cast<$T>($0)", "$0 ? $1 : $2",
    "add($0, $1)", "subtract($0, $1)", "multiply($0, $1)", "divide($0, $1)", "modulo($0, $1)", "negate($0)",
    "$0 & $1", "$0 | $1", "$0 ^ $1", "~$0", "shift_left($0, $1)", "shift_right($0, $1)",
    "$0 == $1", "$0 < $1", "$0 <= $1", "!$0",
    "min($0, $1)", "max($0, $1)", "magnitude($0)", "fma($0, $1, $2)", "isnan($0)", "isinf($0)", "isfinite($0)",
    "sqrt($0)", "cbrt($0)", "exp($0)", "exp2($0)", "expm1($0)", "log($0)", "log2($0)", "log10($0)", "log1p($0)",
    "sin($0)", "cos($0)", "tan($0)", "asin($0)", "acos($0)", "atan($0)", "sinh($0)", "cosh($0)", "tanh($0)", "erf($0)",
    "floor($0)", "ceil($0)", "trunc($0)", "round($0)", "pow($0, $1)", "atan2($0, $1)", "hypot($0, $1)", "fmod($0, $1)",
    // clang-format on
};
static_assert(std::size(kPatterns) == static_cast<std::size_t>(Operation::Fmod) + 1);

}  // namespace

Node::~Node() {
  Terms orphans = std::move(operands);
  while (!orphans.empty()) {
    const Term last = std::move(orphans.back());
    orphans.pop_back();
    // While they are held here, its own destructor finds them shared.
    if (last.use_count() == 1) orphans.insert(orphans.end(), last->operands.begin(), last->operands.end());
  }
}

Term variable(Scalar type) { return std::make_shared<Node>(Node::Kind::Variable, type); }

Term constant(Scalar type, std::uint64_t bits) {
  const auto node = std::make_shared<Node>(Node::Kind::Constant, type);
  node->bits = bits;
  return node;
}

Term operate(Operation operation, Scalar type, std::initializer_list<Term> operands) {
  return call_of(std::string{kPatterns[static_cast<std::size_t>(operation)]}, type, operands);
}

const Term& this_row() {
  static const auto* row = new Term{std::make_shared<Node>(Node::Kind::Row, Scalar::Int64)};  // Outlasts globals.
  return *row;
}

Term index_constant(Index value) { return constant(Scalar::Int64, std::bit_cast<std::uint64_t>(value)); }

Term converted(const Term& term, Scalar type) {
  return term->type == type ? term : operate(Operation::Cast, type, {term});
}

Term call_of(std::string pattern, Scalar type, Terms operands, std::vector<Region> buffers) {
  const auto node = std::make_shared<Node>(Node::Kind::Call, type, std::move(operands));
  node->pattern = std::move(pattern);
  node->buffers = std::move(buffers);
  return node;
}

Term binary(Operation operation, const Term& a, const Term& b) {
  const bool compares = operation >= Operation::Equal && operation <= Operation::LessOrEqual;
  return operate(operation, compares ? Scalar::Bool : a->type, {a, b});
}

Term choose(const Term& condition, const Term& a, const Term& b) {
  return operate(Operation::IfElse, a->type, {condition, a, b});
}

Term both(const Term& a, const Term& b) { return a && b ? binary(Operation::And, a, b) : a ? a : b; }

Term load(const Region& numbers, Scalar type, const Term& row) {
  return loads(numbers, {size_of(type), size_of(type), {{type, 0}}}, row).front();
}

Terms loads(const Region& rows, const Layout& layout, const Term& row) {
  const Term index = converted(row, Scalar::Int64);
  Terms terms;
  for (const auto [type, offset] : layout.columns) {
    const auto node = std::make_shared<Node>(Node::Kind::Load, type, Terms{index});
    node->buffers = {rows};
    node->stride = layout.size;
    node->offset = offset;
    node->is_packed = is_packed(layout);
    terms.push_back(node);
  }
  return terms;
}

bool is_packed(const Layout& layout) {
  return std::ranges::any_of(layout.columns, [&](Layout::Column column) {
    return (layout.alignment | column.offset) % size_of(column.type) != 0;
  });
}

Layout layout_for(const Terms& terms) {
  Layout layout;
  const auto align = [&](std::uint32_t step) { layout.size = (layout.size + step - 1) / step * step; };
  for (const Term& term : terms) {
    const std::uint32_t size = size_of(term->type);
    align(size);
    layout.columns.push_back({term->type, layout.size});
    layout.size += size;
    layout.alignment = std::max(layout.alignment, size);
  }
  align(layout.alignment);
  return layout;
}

void each_node(const Terms& terms, const std::function<void(const Term&)>& visit) {
  std::unordered_set<const Node*> seen;
  std::vector<std::pair<const Term*, std::size_t>> path;  // Each with the operands that it has entered.
  const auto enter = [&](const Term& term) {
    if (term && seen.insert(term.get()).second) path.emplace_back(&term, 0);
  };
  for (const Term& root : terms) {
    for (enter(root); !path.empty();) {
      const Term& term = *path.back().first;
      if (const std::size_t next = path.back().second++; next < term->operands.size()) {
        enter(term->operands[next]);
      } else {
        visit(term);
        path.pop_back();
      }
    }
  }
}

Term with_operands(const Term& term, Terms operands) {
  if (operands == term->operands) return term;
  const auto node = std::make_shared<Node>(*term);
  node->operands = std::move(operands);
  return node;
}

Terms rewritten(const Terms& terms, const std::function<Term(const Term&, const Term&)>& change) {
  std::unordered_map<const Node*, Term> changed{{nullptr, nullptr}};
  const auto looked_up = [&](Terms old) {
    for (Term& term : old) term = changed.at(term.get());
    return old;
  };
  each_node(terms, [&](const Term& old) {
    changed.emplace(old.get(), change(old, with_operands(old, looked_up(old->operands))));
  });
  return looked_up(terms);
}

Terms call(const Function& function, const Terms& arguments) {
  return rewritten(function.results, [&](const Term& old, const Term& rebuilt) {
    if (old->kind != Node::Kind::Variable) return rebuilt;
    const auto found = std::ranges::find(function.parameters, old);
    if (found == function.parameters.end()) {
      throw ArgumentError{
          "a traced value has left the lambda that it was made in; pass it on in the row, with select and dc::tuple"};
    }
    return arguments.at(found - function.parameters.begin());
  });
}

Terms at_row(const Terms& terms, const Term& row) {
  const Term index = converted(row, Scalar::Int64);
  return rewritten(
      terms, [&](const Term& old, const Term& rebuilt) { return old->kind == Node::Kind::Row ? index : rebuilt; });
}

}  // namespace dc::detail
