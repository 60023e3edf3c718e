#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

namespace dc {
namespace detail {

template <std::size_t Place, class T>
struct TupleMember {
  T value;

  bool operator==(const TupleMember&) const = default;
};

template <class Places, class... Ts>
struct TupleMembers;
template <std::size_t... Places, class... Ts>
struct TupleMembers<std::index_sequence<Places...>, Ts...> : TupleMember<Places, Ts>... {
  bool operator==(const TupleMembers&) const = default;
};

}  // namespace detail

/// Unlike a `std::tuple` it is trivially copyable, so a buffer can hold it. Structured bindings and `get<N>` work.
template <class... Ts>
class Tuple {
 public:
  Tuple() = default;
  constexpr Tuple(Ts... values) : members_{{std::move(values)}...} {}

  template <std::size_t Place>
  constexpr auto& get() {
    return static_cast<Member<Place>&>(members_).value;
  }
  template <std::size_t Place>
  constexpr const auto& get() const {
    return static_cast<const Member<Place>&>(members_).value;
  }

  bool operator==(const Tuple&) const = default;

 private:
  template <std::size_t Place>
  using Member = detail::TupleMember<Place, std::tuple_element_t<Place, std::tuple<Ts...>>>;

  detail::TupleMembers<std::index_sequence_for<Ts...>, Ts...> members_;
};

template <std::size_t Place, class... Ts>
constexpr auto get(const Tuple<Ts...>& tuple) {
  return tuple.template get<Place>();
}

}  // namespace dc

template <class... Ts>
struct std::tuple_size<dc::Tuple<Ts...>> : std::integral_constant<std::size_t, sizeof...(Ts)> {};
template <std::size_t Place, class... Ts>
struct std::tuple_element<Place, dc::Tuple<Ts...>> : std::tuple_element<Place, std::tuple<Ts...>> {};
