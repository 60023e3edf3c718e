#include "runtime/dlpack/claim.hpp"

#include <dotcompute/error.hpp>

#include <algorithm>
#include <list>
#include <mutex>

#include "runtime/memory/range_set.hpp"
#include "runtime/per_process.hpp"

namespace dc::detail::dlpack {
namespace {

struct Stretch {
  const Storage* buffer;
  Place place;
  Range addresses;
  bool writes;
};

struct Claims {
  std::mutex mutex;
  std::list<Stretch> made;
  std::list<Stretch> waived;
};

Range addresses_of(std::span<const std::byte> bytes) {
  const auto first = reinterpret_cast<std::uintptr_t>(bytes.data());
  return {first, first + bytes.size()};
}

bool is_waived(const Claims& claims, const Stretch& claim, Range wanted) {
  return std::ranges::any_of(claims.waived, [&](const Stretch& waiver) {
    return waiver.buffer == claim.buffer && waiver.place == claim.place &&
           waiver.addresses.begin <= std::max(claim.addresses.begin, wanted.begin) &&
           waiver.addresses.end >= std::min(claim.addresses.end, wanted.end);
  });
}

/// Takes over the lock, which the result needs if it cannot be made.
std::shared_ptr<const void> note(Claims& claims, std::unique_lock<std::mutex> lock, std::list<Stretch>& list,
                                 const Stretch& stretch) {
  const auto own = list.insert(list.end(), stretch);
  lock.unlock();
  return {&claims, [&list, own](Claims* owner) {
            if (owner != PerProcess<Claims>::find()) return;
            const std::lock_guard held{owner->mutex};
            list.erase(own);
          }};
}

}  // namespace

std::shared_ptr<const void> claim(const Storage& buffer, Place place, std::span<const std::byte> bytes, bool writes) {
  const Range addresses = addresses_of(bytes);
  Claims& claims = PerProcess<Claims>::get();
  std::unique_lock lock{claims.mutex};
  for (const Stretch& other : claims.made) {
    if (other.place != place || !other.addresses.overlaps(addresses) || !(writes || other.writes)) continue;
    if (is_waived(claims, other, addresses)) continue;
    throw ArgumentError{
        "from_dlpack: the tensor overlaps one that is still imported, gaps between rows included; import their whole "
        "array once, and slice that"};
  }
  return note(claims, std::move(lock), claims.made, {&buffer, place, addresses, writes});
}

std::shared_ptr<const void> waive(const Storage& buffer, Place place, std::span<const std::byte> bytes) {
  Claims& claims = PerProcess<Claims>::get();
  return note(claims, std::unique_lock{claims.mutex}, claims.waived, {&buffer, place, addresses_of(bytes), true});
}

}  // namespace dc::detail::dlpack
