#pragma once

#include <cstdint>
#include <memory>

namespace dc::cpu {

/// A vector clock: a time for each of any number of keys, 0 unless raised. A launch can have millions of items, so
/// copies share a tree, and merging two costs only as much as they differ.
class VectorClock {
 public:
  bool empty() const { return root_ == nullptr; }
  std::uint64_t operator[](std::uint64_t key) const;

  void raise(std::uint64_t key, std::uint64_t time);
  /// Takes the later time of each key.
  void merge(const VectorClock& other) { root_ = merged(root_, other.root_); }

 private:
  struct Node;
  using Tree = std::shared_ptr<const Node>;

  static Tree merged(const Tree& a, const Tree& b);

  Tree root_;
};

}  // namespace dc::cpu
