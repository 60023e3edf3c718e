#include "cpu/checker/shadow.hpp"

#include <new>
#include <utility>

#include "cpu/memory.hpp"

namespace dc::cpu {

void Shadow::split(Page& page, int shift) {
  for (std::vector<Stamp>& plane : page.planes) {
    std::vector<Stamp> finer = new_plane(shift);
    for (std::size_t piece = 0; piece < finer.size(); ++piece) finer[piece] = plane[piece >> (page.shift - shift)];
    plane = std::move(finer);
  }
  page.shift = shift;
}

std::vector<Stamp> Shadow::new_plane(int shift) {
  // The system promises more memory than it has, and ends the process that takes it.
  constexpr std::size_t kLookEvery = std::size_t{128} << 20;
  const std::size_t count = kPageBytes >> shift;
  bytes_since_look_ += count * sizeof(Stamp);
  if (bytes_since_look_ >= kLookEvery) {
    bytes_since_look_ = 0;
    if (memory_budget().available() < 4 * kLookEvery) throw std::bad_alloc{};
  }
  return std::vector<Stamp>(count);
}

}  // namespace dc::cpu
