/// The wrapper that the compiler instantiates around a ring kernel, as entry.hpp is for the others. Nothing here is for
/// users.
#pragma once

#include <dotcompute/kernel/entry.hpp>
#include <dotcompute/kernel/ring.hpp>
#include <dotcompute/kernel/ring_lane.hpp>

#ifdef __DOTCOMPUTE__
#pragma clang system_header

namespace dc::detail::ring {

/// Placement without <new>.
template <class Item>
struct Placed {
  static void* operator new(decltype(sizeof 0), void* place) { return place; }

  Item item{};
};

struct Given {
  Call& call;
  const Plan& plan;
  const void* message;
  Word* state;
};

struct Plain {
  static constexpr int kInWords = 0;
  static constexpr int kOutWords = 0;
  static constexpr bool kIsBarrier = false;
  static void start(Word*) {}
};

/// How a parameter of a handler gets its value. `outbox` and `barrier` count those before it.
template <class Type>
struct Supply : Plain {
  template <int Position>
  static Type get(const Given&, int, int) {
    return Fetch<Type, Position>::get();
  }
};

template <>
struct Supply<Ring> : Plain {
  template <int>
  static Ring get(const Given& given, int, int) {
    return Ring{given.call};
  }
};

template <>
struct Supply<Barrier> : Plain {
  static constexpr bool kIsBarrier = true;
  template <int>
  static Barrier get(const Given& given, int, int barrier) {
    return {given.call, barrier};
  }
};

template <class Item>
struct Supply<Message<Item>> : Plain {
  static constexpr int kInWords = words_for(sizeof(Item));
  template <int>
  static Message<Item> get(const Given& given, int, int) {
    return Message<Item>{*static_cast<const Item*>(given.message)};
  }
};

template <class Item>
struct Supply<State<Item>> : Plain {
  static void start(Word* state) { new (state) Placed<Item>; }
  template <int>
  static State<Item> get(const Given& given, int, int) {
    return State<Item>{*reinterpret_cast<Item*>(given.state)};
  }
};

template <class Item>
struct Supply<Outbox<Item>> : Plain {
  static constexpr int kOutWords = words_for(sizeof(Item));
  template <int>
  static Outbox<Item> get(const Given& given, int outbox, int) {
    return {given.call, outbox, given.plan.routes[outbox]};
  }
};

template <class Whole, Whole... Positions>
struct Serve {
  template <int Position, bool... Matches>
  static constexpr int kBefore = ((Positions < Position && Matches ? 1 : 0) + ...);

  template <int... Sizes>
  static consteval int most() {
    int most = 0;
    ((most = Sizes > most ? Sizes : most), ...);
    return most;
  }

  template <auto Kernel, class... Supplies>
  static void run() {
    constexpr int kIn = kEnvelope + most<Supplies::kInWords...>();
    constexpr int kOut = kEnvelope + most<Supplies::kOutWords...>();
    constexpr int kOwn = sizeof...(Positions);  // The runtime's parameters follow the handler's.
    const Plan& plan = *static_cast<const Plan*>(scalars(kOwn + 2));
    Launch launch{{static_cast<Word*>(binding(kOwn)), static_cast<Word*>(binding(kOwn + 1))}, plan};
    if (plan.lifetime != 0) launch.started = launch.now();

    const auto item = static_cast<Word>(global_id(0));
    if (item >= plan.first_lane) {
      const Word place = item - plan.first_lane;
      if (place % 32 >= plan.spread) return;
      const auto handle = [&](Call& call, const Word* words, Word* state) {
        alignas(64) Word message[kIn - kEnvelope];
        DC_DETAIL_UNROLL for (int i = 0; i < kIn - kEnvelope; ++i) message[i] = words[i];
        const Given given{call, plan, message, state};
        Kernel(Supplies::template get<Positions>(given, kBefore<Positions, (Supplies::kOutWords != 0)...>,
                                                 kBefore<Positions, Supplies::kIsBarrier...>)...);
      };
      Word letter[kIn] = {};
      Word post[kOut] = {};
      Lane<kIn, kOut>{launch, place / 32 * plan.spread + place % 32, letter, post}.serve(
          [](Word* state) { (Supplies::start(state), ...); }, handle);
    } else if (item - plan.first_gate < plan.inlets.count) {
      serve_gate<kIn>(launch, item - plan.first_gate);
    } else if (is_native()) {
      if (item == 0 && launch.has(kWatches)) watch(launch);
    }
  }

  template <auto Kernel, class... Types>
  static void with(void (*)(Types...)) {
    run<Kernel, Supply<__remove_cvref(Types)>...>();
  }
};

}  // namespace dc::detail::ring

namespace dc::detail {

template <auto Kernel, int Arity>
__attribute__((used)) void ring_entry() {
  __make_integer_seq<ring::Serve, int, Arity>::template with<Kernel>(static_cast<decltype(Kernel)>(nullptr));
}

}  // namespace dc::detail
#endif
