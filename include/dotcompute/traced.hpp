/// Traced structs, tuples and arrays, which have an `Expr` in the place of each number.
#pragma once

#include <dotcompute/expression.hpp>
#include <dotcompute/kernel/vector.hpp>
#include <dotcompute/tuple.hpp>

#include <array>
#include <bit>
#include <cstddef>
#include <tuple>
#include <vector>

/// Lets argument-dependent lookup find a `DC_FIELDS` in the global namespace.
struct DcGlobalNamespace;

namespace dc {
namespace detail {

template <class T, class = DcGlobalNamespace>
struct FieldsTag {};

template <class T>
struct TracedTraits {
  static auto fields() {
    static_assert(
        requires { dc_fields(FieldsTag<T>{}); },
        "this type cannot be traced; list a struct's members after it, as in DC_FIELDS(Row, id, value); or use "
        "dc::tuple");
    return dc_fields(FieldsTag<T>{});
  }
  using type = typename decltype(fields())::type;
};

}  // namespace detail

/// What a traced lambda gets for a `T`.
template <class T>
using Traced = typename detail::TracedTraits<std::remove_cv_t<T>>::type;

namespace detail {

template <ScalarValue T>
struct TracedTraits<T> : std::type_identity<Expr<T>> {};
template <class... Ts>
struct TracedTraits<Tuple<Ts...>> : std::type_identity<Tuple<Traced<Ts>...>> {};
template <class T, std::size_t N>
struct TracedTraits<std::array<T, N>> : std::type_identity<std::array<Traced<T>, N>> {};
template <class T, std::size_t N>
struct TracedTraits<T[N]> : TracedTraits<std::array<T, N>> {};

/// The other way round. A type that is not traced stands for itself.
template <class T>
struct PlainTraits : NumberTraits<T> {};
template <class T>
using Plain = typename PlainTraits<std::remove_cvref_t<T>>::type;
template <class T>
  requires requires { typename T::dc_type; }
struct PlainTraits<T> : std::type_identity<typename T::dc_type> {};
template <class... Ts>
struct PlainTraits<Tuple<Ts...>> : std::type_identity<Tuple<Plain<Ts>...>> {};
template <class T, std::size_t N>
struct PlainTraits<std::array<T, N>> : std::type_identity<std::array<Plain<T>, N>> {};

template <class T>
inline constexpr bool kIsTuple = false;
template <class... Ts>
inline constexpr bool kIsTuple<Tuple<Ts...>> = true;

/// References to the parts of a tuple or a struct, traced or not.
template <class T>
auto members_of(T& whole) {
  if constexpr (kIsTuple<T>) {
    return [&]<std::size_t... Place>(std::index_sequence<Place...>) {
      return std::tie(whole.template get<Place>()...);
    }(std::make_index_sequence<std::tuple_size_v<T>>{});
  } else if constexpr (requires { whole.dc_members(); }) {
    return whole.dc_members();
  } else {
    return Traced<T>::dc_members_of(whole);
  }
}

template <class T, class Visit>
void each_number(T& whole, const Visit& visit) {
  if constexpr (ScalarValue<T> || kIsExpr<T>) {
    visit(whole);
  } else if constexpr (std::ranges::range<T> && std::is_aggregate_v<T>) {
    for (auto& element : whole) each_number(element, visit);
  } else {
    std::apply([&](auto&... member) { (each_number(member, visit), ...); }, members_of(whole));
  }
}

/// A value as the list of its numbers.
using Terms = std::vector<Term>;

template <class T>
Terms terms_of(T value) {
  Terms terms;
  each_number(value, [&](const auto& number) { terms.push_back(term_as<Plain<decltype(number)>>(number)); });
  return terms;
}

template <class T>
Traced<T> from_terms(const Terms& terms) {
  Traced<T> value;
  auto next = terms.begin();
  each_number(value, [&]<class Number>(Expr<Number>& number) { number = Expr<Number>{*next++}; });
  return value;
}

/// Stands for any `T`.
template <class T>
Traced<T> unknown() {
  Traced<T> value;
  each_number(value, []<class Number>(Expr<Number>& number) { number = Expr<Number>{variable(scalar_of<Number>())}; });
  return value;
}

/// A value, traced or not, as a traced `To`.
template <class To, class From>
Traced<To> traced_as(const From& from) {
  if constexpr (ScalarValue<To> && ScalarValue<Plain<From>>) {
    static_assert(RealNumber<To> || !RealNumber<Plain<From>>,
                  "an integer is needed here, and a real number would lose its fraction; use dc::cast<T>(x)");
    return Expr<To>{term_as<To>(from)};
  } else {
    static_assert(std::is_same_v<Traced<To>, Traced<Plain<From>>>, "this value is not of the type that is needed");
    return from_terms<To>(terms_of(from));
  }
}

/// What a lambda computes. The parameters are variables.
struct Function {
  Terms parameters;
  Terms results;
};

template <class Lambda, class Members>
inline constexpr bool kTakesMembers = false;
template <class Lambda, class... Members>
inline constexpr bool kTakesMembers<Lambda, Tuple<Members...>> = [] {
  if constexpr (sizeof...(Members) > 1) return std::is_invocable_v<const Lambda&, Members&...>;
  return false;
}();

/// A tuple's members are passed one by one to a lambda that takes that many.
template <class Lambda, class... Given>
auto call_traced(const Lambda& lambda, Given... given) {
  if constexpr (sizeof...(Given) == 1 && (kTakesMembers<Lambda, Given> && ...)) {
    return std::apply(lambda, members_of(given...));
  } else {
    static_assert(std::is_invocable_v<const Lambda&, Given&...>,
                  "a traced lambda takes its parameters as `auto`, as in [=](auto row) { return row.value > limit; }");
    return lambda(given...);  // NOLINT(performance-unnecessary-value-param): it may take them as `auto&`.
  }
}

template <class Lambda, class... Rows>
using ResultOf = Plain<decltype(call_traced(std::declval<const Lambda&>(), std::declval<Traced<Rows>>()...))>;

template <class Result, class... Rows, class Lambda>
Function trace(const Lambda& lambda) {
  return [&](const auto&... rows) {
    Function function{{}, terms_of(traced_as<Result>(call_traced(lambda, rows...)))};
    for (const Terms& row : {terms_of(rows)...})
      function.parameters.insert(function.parameters.end(), row.begin(), row.end());
    return function;
  }(unknown<Rows>()...);
}

template <class Row, class Lambda>
Function trace_predicate(const Lambda& predicate) {
  static_assert(std::is_same_v<ResultOf<Lambda, Row>, bool>, "a predicate returns a bool, such as `x != 0`");
  return trace<bool, Row>(predicate);
}

/// Where the numbers of a type lie, in the order of its terms.
struct Layout {
  struct Column {
    Scalar type;
    std::uint32_t offset;

    bool operator==(const Column&) const = default;
  };

  std::uint32_t size = 0;
  std::uint32_t alignment = 1;
  std::vector<Column> columns;
};

template <Element T>
Layout layout_of() {
  Layout layout{sizeof(T), alignof(T), {}};
  auto probe = std::bit_cast<std::remove_const_t<T>>(std::array<std::byte, sizeof(T)>{});
  each_number(probe, [&]<class Number>(Number& number) {
    const auto offset = reinterpret_cast<const std::byte*>(&number) - reinterpret_cast<const std::byte*>(&probe);
    layout.columns.push_back({scalar_of<Number>(), static_cast<std::uint32_t>(offset)});
  });
  return layout;
}

}  // namespace detail

/// A traced tuple.
template <class... Members>
auto tuple(const Members&... members) {
  return Tuple<Traced<detail::Plain<Members>>...>{detail::traced_as<detail::Plain<Members>>(members)...};
}

/// A traced `T`, from one value for each member, in the order of its `DC_FIELDS`.
template <class T, class... Members>
Traced<T> make(const Members&... members) {
  Traced<T> made;
  static_assert(std::tuple_size_v<decltype(detail::members_of(made))> == sizeof...(Members),
                "make: give one value for each member");
  std::apply([&](auto&... member) { ((member = detail::traced_as<detail::Plain<decltype(member)>>(members)), ...); },
             detail::members_of(made));
  return made;
}

/// `condition ? a : b`, for numbers and for values of one type. Both are computed.
template <class Condition, class A, class B>
auto if_else(const Condition& test, const A& a, const B& b) {
  static_assert(std::is_same_v<detail::Plain<Condition>, bool>, "if_else: the condition is a bool, such as `x != 0`");
  const Expr<bool>& condition = test;
  const auto choose = [&]<class Result>(std::type_identity<Result>) {
    detail::Terms chosen = detail::terms_of(detail::traced_as<Result>(a));
    Traced<Result> result = detail::traced_as<Result>(b);
    auto next = chosen.begin();
    detail::each_number(result, [&]<class Number>(Expr<Number>& other) {
      other = Expr<Number>{
          detail::operate(detail::Operation::IfElse, scalar_of<Number>(), {condition.term(), *next++, other.term()})};
    });
    return result;
  };
  if constexpr (detail::ScalarValue<detail::Plain<A>> && detail::ScalarValue<detail::Plain<B>>) {
    return choose(std::type_identity<detail::CommonNumber<A, B>>{});
  } else {
    return choose(std::type_identity<detail::Plain<A>>{});
  }
}

}  // namespace dc

// NOLINTBEGIN(bugprone-macro-parentheses)
#define DC_DETAIL_AGAIN_4(...) __VA_ARGS__
#define DC_DETAIL_AGAIN_3(...) DC_DETAIL_AGAIN_4(DC_DETAIL_AGAIN_4(DC_DETAIL_AGAIN_4(DC_DETAIL_AGAIN_4(__VA_ARGS__))))
#define DC_DETAIL_AGAIN_2(...) DC_DETAIL_AGAIN_3(DC_DETAIL_AGAIN_3(DC_DETAIL_AGAIN_3(DC_DETAIL_AGAIN_3(__VA_ARGS__))))
#define DC_DETAIL_AGAIN(...) DC_DETAIL_AGAIN_2(DC_DETAIL_AGAIN_2(DC_DETAIL_AGAIN_2(DC_DETAIL_AGAIN_2(__VA_ARGS__))))
#define DC_DETAIL_CALL ()
#define DC_DETAIL_NEXT() DC_DETAIL_ONE
#define DC_DETAIL_ONE(each, between, name, ...) \
  each(name) __VA_OPT__(between() DC_DETAIL_NEXT DC_DETAIL_CALL(each, between, __VA_ARGS__))
#define DC_DETAIL_EACH(each, between, ...) DC_DETAIL_AGAIN(DC_DETAIL_ONE(each, between, __VA_ARGS__))
#define DC_DETAIL_COMMA() ,
#define DC_DETAIL_NOTHING()
#define DC_DETAIL_DECLARE(name) ::dc::Traced<decltype(dc_type::name)> name;
#define DC_DETAIL_BINDING(name) dc_each_##name
#define DC_DETAIL_MEMBER(name) dc_whole.name
#define DC_DETAIL_FIELDS(Type, ...)                                                                          \
  [[maybe_unused]] inline auto dc_fields(::dc::detail::FieldsTag<Type>) {                                    \
    using DcPlain = Type;                                                                                    \
    struct DcTraced {                                                                                        \
      using dc_type = DcPlain;                                                                               \
      DC_DETAIL_EACH(DC_DETAIL_DECLARE, DC_DETAIL_NOTHING, __VA_ARGS__)                                      \
      auto dc_members() { return ::std::tie(__VA_ARGS__); }                                                  \
      static auto dc_members_of(dc_type& dc_whole) {                                                         \
        [[maybe_unused]] auto& [DC_DETAIL_EACH(DC_DETAIL_BINDING, DC_DETAIL_COMMA, __VA_ARGS__)] = dc_whole; \
        return ::std::tie(DC_DETAIL_EACH(DC_DETAIL_MEMBER, DC_DETAIL_COMMA, __VA_ARGS__));                   \
      }                                                                                                      \
    };                                                                                                       \
    return ::std::type_identity<DcTraced>{};                                                                 \
  }
// NOLINTEND(bugprone-macro-parentheses)

/// Lets a struct be traced: `DC_FIELDS(Row, id, value);`, in its namespace or the global one. It lists all members, at
/// most 64. They are numbers, enumerations, arrays, vectors and other such structs.
#define DC_FIELDS(Type, ...)          \
  DC_DETAIL_FIELDS(Type, __VA_ARGS__) \
  static_assert(::dc::Element<Type>, "DC_FIELDS: the struct must be trivially copyable")

namespace dc::detail {

template <class T>
using Vector2 = Vector<T, 2>;
template <class T>
using Vector3 = Vector<T, 3>;
template <class T>
using Vector4 = Vector<T, 4>;

// clang-format off
template <class T> DC_DETAIL_FIELDS(Vector2<T>, x, y)
template <class T> DC_DETAIL_FIELDS(Vector3<T>, x, y, z)
template <class T> DC_DETAIL_FIELDS(Vector4<T>, x, y, z, w)
// clang-format on

}  // namespace dc::detail
