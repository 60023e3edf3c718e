/// How reductions, scans and aggregates combine two values.
#pragma once

#include <dotcompute/error.hpp>
#include <dotcompute/traced.hpp>

#include <string>

namespace dc {

/// Integers wrap around. Real numbers are added pairwise, and in the same order in every run.
struct Sum {};
/// These two skip NaNs. Of no number at all they give NaN, or for integers the type's limit.
struct Min {};
struct Max {};

/// The user's own: `dc::Fold{1, [](auto a, auto b) { return a * b; }}`. The lambda is traced. It must be associative,
/// and except in a scan also commutative; and combining any value with `identity` must give that value.
template <class Identity, class Lambda>
struct Fold {
  Identity identity;
  Lambda combine;
};
template <class Identity, class Lambda>
Fold(Identity, Lambda) -> Fold<Identity, Lambda>;

enum class SortOrder : std::uint8_t { Ascending, Descending };

namespace detail {

struct Combiner {
  enum class Kind : std::uint8_t { Sum, Min, Max, Own };

  Kind kind = Kind::Own;
  Terms identity{};  ///< These two only for the user's own.
  Function combine{};
};

template <class T, class Operator>
Combiner combiner_of(const Operator& operation) {
  if constexpr (requires { Fold{operation.identity, operation.combine}; }) {
    using Identity = decltype(operation.identity);
    if constexpr (std::is_integral_v<T> && std::is_integral_v<Identity> && sizeof(Identity) > sizeof(T)) {
      if (static_cast<Identity>(static_cast<T>(operation.identity)) != operation.identity) {
        throw ArgumentError{"Fold: the identity " + std::to_string(operation.identity) + " does not fit the " +
                            std::string{to_string(scalar_of<T>())} + " in which the values are combined"};
      }
    }
    return {Combiner::Kind::Own, terms_of(traced_as<T>(operation.identity)), trace<T, T, T>(operation.combine)};
  } else {
    static_assert(std::is_same_v<Operator, Sum> || std::is_same_v<Operator, Min> || std::is_same_v<Operator, Max>,
                  "the operator is dc::Sum{}, dc::Min{}, dc::Max{}, or a lambda inside dc::Fold{identity, lambda}");
    static_assert(ScalarValue<T>, "dc::Sum, dc::Min and dc::Max take numbers; for structs, use a dc::Fold");
    static_assert(!std::is_same_v<Operator, Sum> || !std::is_same_v<T, bool>, "a sum of bools needs an integer result");
    return {std::is_same_v<Operator, Sum>   ? Combiner::Kind::Sum
            : std::is_same_v<Operator, Min> ? Combiner::Kind::Min
                                            : Combiner::Kind::Max};
  }
}

}  // namespace detail
}  // namespace dc
