#include "runtime/dlpack/claim.hpp"

#include <dotcompute/error.hpp>

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "runtime/memory/storage.hpp"
#include "runtime/per_process.hpp"

namespace dc::detail::dlpack {
namespace {

struct Claims {
  std::mutex mutex;  ///< Also over their tensors. No buffer is locked or dropped under it.
  std::condition_variable ended;
  std::vector<const Claim*> all;
};

Range addresses_of(std::span<const std::byte> bytes) {
  const auto first = reinterpret_cast<std::uintptr_t>(bytes.data());
  return {first, first + bytes.size()};
}

}  // namespace

Claim::Claim(const Region& region, Place place, Range addresses, bool writes)
    : buffer_(region.storage), offset_(region.offset), place_(place), addresses_(addresses), writes_(writes) {}

// It delegates, so that the destructor undoes a claim that is refused.
Claim::Claim(const Region& region, Place place, std::span<const std::byte> bytes, bool writes)
    : Claim(region, place, addresses_of(bytes), writes) {
  struct Overlap {
    Range in_buffer;
    bool is_conflict;
    std::shared_ptr<void> tensor;  ///< The other claim's, if it could stand for this one's.
  };
  std::vector<Overlap> overlaps;
  Claims& claims = PerProcess<Claims>::get();
  {
    const std::lock_guard lock{claims.mutex};
    for (const Claim* other : claims.all) {
      if (!overlaps_with(*other)) continue;
      const auto in_buffer = [&](std::size_t address) {
        return other->offset_ + std::clamp(address, other->addresses_.begin, other->addresses_.end) -
               other->addresses_.begin;
      };
      const bool may_serve = other->addresses_.covers(addresses_) && (other->writes_ || !writes);
      lenders_.push_back(other->buffer_);
      overlaps.push_back({{in_buffer(addresses_.begin), in_buffer(addresses_.end)},
                          writes || other->writes_,
                          may_serve ? other->tensor_ : nullptr});
    }
    claims.all.push_back(this);
  }
  for (std::size_t i = 0; i < overlaps.size(); ++i) {
    const std::shared_ptr<Storage> lender = lenders_[i].lock();
    if (!lender) continue;
    if (lender->lend_again(overlaps[i].in_buffer, writes, this)) {
      const std::lock_guard lock{claims.mutex};
      if (!tensor_) tensor_ = overlaps[i].tensor;
    } else if (overlaps[i].is_conflict) {
      throw ArgumentError{
          "from_dlpack: the tensor overlaps one that is still imported, gaps between rows included; import their whole "
          "array once, and slice that"};
    }
  }
  // A buffer that another thread is dropping still has work to wait for, and results to write back.
  std::unique_lock lock{claims.mutex};
  claims.ended.wait(lock, [&] {
    return std::ranges::none_of(claims.all, [&](const Claim* other) {
      return overlaps_with(*other) && (writes || other->writes_) && other->buffer_.expired();
    });
  });
}

Claim::~Claim() {
  if (fork_guard_.inherited()) return;
  // Dropped last, since a lender's deleter may need a lock, such as Python's, of a thread that waits for this claim.
  std::vector<std::shared_ptr<Storage>> lenders;
  for (const std::weak_ptr<Storage>& each : lenders_) {
    if (const auto& lender = lenders.emplace_back(each.lock())) lender->take_back(this);
  }
  Claims& claims = PerProcess<Claims>::get();
  const std::lock_guard lock{claims.mutex};
  std::erase(claims.all, this);
  claims.ended.notify_all();
}

void Claim::keep(std::shared_ptr<void> tensor) {
  const std::lock_guard lock{PerProcess<Claims>::get().mutex};
  if (!tensor_) tensor_.swap(tensor);
}

}  // namespace dc::detail::dlpack
