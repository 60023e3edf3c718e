/// Expressions over the rows of buffers, as immutable graphs. Every operation has a result for all operands, and every
/// index that a load computes is valid for each row below the count, so a kernel may compute any of it at will.
#pragma once

#include <dotcompute/traced.hpp>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace dc::detail {

struct Node {
  enum class Kind : std::uint8_t {
    Variable,  ///< A lambda's parameter.
    Constant,
    Row,   ///< The number of the row that is being computed.
    Load,  ///< From the row of the first buffer that the operand gives.
    Call,
  };

  Node(Kind of_kind, Scalar of_type, Terms given = {}) : kind(of_kind), type(of_type), operands(std::move(given)) {}
  Node(const Node&) = default;
  Node& operator=(const Node&) = delete;
  /// Does not recurse, however long a chain is.
  ~Node();

  /// A load of the very row that is being computed.
  bool is_direct_load() const { return kind == Kind::Load && operands.front()->kind == Kind::Row; }

  Kind kind;
  Scalar type;
  Terms operands;
  std::uint64_t bits = 0;  ///< Of a constant.
  /// Of a call, in C++: "$0" to "$9" are operands, "$*" those from the second on, "$T" its type, "#0" and "#1" buffers.
  std::string pattern;
  std::vector<Region> buffers;
  std::uint32_t stride = 0;  ///< Of a load, in bytes.
  std::uint32_t offset = 0;
  bool is_packed = false;  ///< The number may not be aligned.
};

const Term& this_row();
Term index_constant(Index value);
Term converted(const Term& term, Scalar type);
Term call_of(std::string pattern, Scalar type, Terms operands, std::vector<Region> buffers = {});
/// For two operands of one type.
Term binary(Operation operation, const Term& a, const Term& b);
Term choose(const Term& condition, const Term& a, const Term& b);
/// Either may be null, which stands for true.
Term both(const Term& a, const Term& b);

Term load(const Region& numbers, Scalar type, const Term& row = this_row());
Terms loads(const Region& rows, const Layout& layout, const Term& row = this_row());
bool is_packed(const Layout& layout);
/// The terms one after the other, each aligned.
Layout layout_for(const Terms& terms);

/// Visits each node once, after its operands. Null terms are passed over.
void each_node(const Terms& terms, const std::function<void(const Term&)>& visit);
/// `change(old, rebuilt)` gives what takes the place of each node. `rebuilt` is the node with its new operands.
Terms rewritten(const Terms& terms, const std::function<Term(const Term& old, const Term& rebuilt)>& change);
Term with_operands(const Term& term, Terms operands);

/// The results for these arguments. Throws `ArgumentError` if they use a variable of another lambda.
Terms call(const Function& function, const Terms& arguments);
/// The terms, for the row that `row` gives.
Terms at_row(const Terms& terms, const Term& row);

inline Terms joined(Terms first, const Terms& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace dc::detail
