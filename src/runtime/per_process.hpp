#pragma once

#include <atomic>
#include <memory>

#include "runtime/fork_guard.hpp"

namespace dc::detail {

/// The process's one `Value`. It is never freed, since destructors of globals may use it. A forked child leaves its
/// parent's alone, whose locks may be held, and gets a new one.
template <class Value>
class PerProcess {
 public:
  /// Null if this process has not made it yet.
  static Value* find() {
    Held* known = current.load(std::memory_order_acquire);
    return known != nullptr && !known->fork_guard.inherited() ? &known->value : nullptr;
  }
  static Value& get() {
    Value* known = find();
    return known != nullptr ? *known : make();
  }

 private:
  struct Held {
    ForkGuard fork_guard;
    Value value;
  };

  static Value& make() {
    Held* known = current.load();
    if (known != nullptr && !known->fork_guard.inherited()) return known->value;
    auto made = std::make_unique<Held>();
    return current.compare_exchange_strong(known, made.get()) ? made.release()->value : known->value;
  }

  static inline std::atomic<Held*> current = nullptr;
};

}  // namespace dc::detail
