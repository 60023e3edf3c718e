/// The jobs of the algorithms on plain numbers. base.hpp says what a job is.
#pragma once

#include "arithmetic.hpp"
#include "ranks.hpp"

namespace dc::library {

/// Numbers that are combined as the type of their result, or as `float` if that has 16 bits.
template <class From, class To>
struct Numbers {
  using Value = Wide<To>;
  using Result = To;
  static constexpr int kBatch = 16;

  Value operator()(Index row, bool& /*keep*/) const { return cast<Value>(numbers[row]); }
  static Result finish(Value value) { return static_cast<Result>(value); }

  Span<const From> numbers;
};

template <class From, class To>
struct Sum : Numbers<From, To> {
  static Wide<To> identity() { return 0; }
  static Wide<To> combine(Wide<To> a, Wide<To> b) { return add(a, b); }
};

template <class From, class To, bool IsMax>
struct Extreme : Numbers<From, To> {
  static Wide<To> identity() {
    if constexpr (Real<To>) {
      return static_cast<Wide<To>>(__builtin_nanf(""));
    } else {
      return IsMax ? lowest<To>() : highest<To>();
    }
  }
  static Wide<To> combine(Wide<To> a, Wide<To> b) { return IsMax ? greatest(a, b) : least(a, b); }
};

template <class From, class To>
using Min = Extreme<From, To, false>;
template <class From, class To>
using Max = Extreme<From, To, true>;

/// The first row of the lowest rank that is no NaN, or -1.
template <class Number>
struct FirstBest {
  using Bits = BitsOf<Number>;
  struct Value {
    uint64 row;
    Bits rank;
  };
  using Result = Index;
  static constexpr int kBatch = 16;

  Value operator()(Index row, bool& keep) const {
    const Bits rank = rank_of<Number>(numbers[row], flip);
    keep = !Real<Number> || rank != highest<Bits>();
    return {static_cast<uint64>(row), rank};
  }
  static Value identity() { return {highest<uint64>(), highest<Bits>()}; }
  static Value combine(Value a, Value b) {
    const bool is_better = b.rank == a.rank ? b.row < a.row : b.rank < a.rank;
    return {is_better ? b.row : a.row, is_better ? b.rank : a.rank};
  }
  static Result finish(Value value) { return static_cast<Index>(value.row); }

  Span<const Bits> numbers;
  Bits flip;
};

/// For `top_k`: a number's rank, and then its row.
template <class Number>
struct Ranked {
  using Bits = BitsOf<Number>;
  using Value = Key<sizeof(Number) == 8 ? 3 : 2>;
  static constexpr int kBatch = 16;

  Value operator()(Index row, bool& /*keep*/) const {
    const Bits rank = rank_of<Number>(numbers[row], flip);
    if constexpr (sizeof(Number) == 8) {
      return {static_cast<uint32>(rank >> 32), static_cast<uint32>(rank), static_cast<uint32>(row)};
    } else {
      return {rank, static_cast<uint32>(row)};
    }
  }

  Span<const Bits> numbers;
  Bits flip;
};

/// What an earlier pass has left.
template <class Element>
struct Stored {
  using Value = Element;

  Value operator()(Index row, bool& /*keep*/) const { return values[row]; }

  Span<const Element> values;
};

/// For `copy_if`.
template <class Element, class Flag>
struct Flagged {
  using Value = Element;
  static constexpr int kBatch = 16;

  Value operator()(Index row, bool& keep) const {
    keep = flags[row] != 0;
    return elements[row];
  }

  Span<const Element> elements;
  Span<const Flag> flags;
};

}  // namespace dc::library
