#pragma once

#include <atomic>
#include <utility>

namespace dc::detail {

/// A short list of values by key, which any thread can search without a lock. Values never move.
template <class Value, class Key = const void*>
class AppendOnlyMap {
 public:
  AppendOnlyMap() = default;
  AppendOnlyMap(const AppendOnlyMap&) = delete;
  AppendOnlyMap& operator=(const AppendOnlyMap&) = delete;
  ~AppendOnlyMap() {
    for (const Node* node = head_.load(); node != nullptr;) delete std::exchange(node, node->next);
  }

  const Value* find(Key key) const {
    for (const Node* node = head_.load(std::memory_order_acquire); node != nullptr; node = node->next) {
      if (node->key == key) return &node->value;
    }
    return nullptr;
  }

  /// For one thread at a time.
  const Value& add(Key key, Value value) {
    const Node* node = new Node{key, std::move(value), head_.load()};
    head_.store(node, std::memory_order_release);
    return node->value;
  }

 private:
  struct Node {
    Key key;
    Value value;
    const Node* next;
  };

  std::atomic<const Node*> head_ = nullptr;
};

}  // namespace dc::detail
