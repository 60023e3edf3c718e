#include "cpu/checker/clock.hpp"

#include <array>
#include <bit>
#include <utility>

namespace dc::cpu {

/// A Patricia tree. A node holds the keys that agree with `key` in all but their last `bits` bits; a leaf has none.
struct VectorClock::Node {
  std::uint64_t key;
  int bits;
  std::uint64_t time;  ///< Of a leaf.
  std::array<Tree, 2> halves;

  bool holds(std::uint64_t other) const { return std::cmp_less_equal(std::bit_width(key ^ other), bits); }
  int half_of(std::uint64_t other) const { return static_cast<int>(other >> (bits - 1) & 1); }
};

std::uint64_t VectorClock::operator[](std::uint64_t key) const {
  const Node* node = root_.get();
  while (node != nullptr && node->bits != 0) node = node->halves[node->half_of(key)].get();
  return node != nullptr && node->key == key ? node->time : 0;
}

void VectorClock::raise(std::uint64_t key, std::uint64_t time) {
  root_ = merged(root_, std::make_shared<const Node>(Node{key, 0, time, {}}));
}

VectorClock::Tree VectorClock::merged(const Tree& a, const Tree& b) {
  if (a == b || b == nullptr) return a;
  if (a == nullptr) return b;
  if (a->bits < b->bits) return merged(b, a);
  if (!a->holds(b->key)) {
    Node both{a->key, static_cast<int>(std::bit_width(a->key ^ b->key)), 0, {a, b}};
    if (both.half_of(a->key) == 1) std::swap(both.halves[0], both.halves[1]);
    return std::make_shared<const Node>(std::move(both));
  }
  if (a->bits == 0) return a->time >= b->time ? a : b;

  std::array<Tree, 2> halves = a->halves;
  for (const int half : {0, 1}) {
    if (a->bits == b->bits) {
      halves[half] = merged(halves[half], b->halves[half]);
    } else if (half == a->half_of(b->key)) {
      halves[half] = merged(halves[half], b);
    }
  }
  if (halves == a->halves) return a;
  if (halves == b->halves) return b;
  return std::make_shared<const Node>(Node{a->key, a->bits, 0, std::move(halves)});
}

}  // namespace dc::cpu
