#include "runtime/dlpack/claim.hpp"

#include <dotcompute/error.hpp>

#include <algorithm>
#include <mutex>

#include "runtime/memory/storage.hpp"
#include "runtime/per_process.hpp"

namespace dc::detail::dlpack {
namespace {

struct Claims {
  std::mutex mutex;  ///< Also over their tensors. No buffer is locked or dropped under it.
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
  std::vector<Range> shared;
  {
    Claims& claims = PerProcess<Claims>::get();
    const std::lock_guard lock{claims.mutex};
    for (const Claim* other : claims.all) {
      if (other->place_ != place || !other->addresses_.overlaps(addresses_)) continue;
      if (!tensor_ && other->addresses_.covers(addresses_) && (other->writes_ || !writes)) tensor_ = other->tensor_;
      if (!writes && !other->writes_) continue;
      const auto in_buffer = [&](std::size_t address) {
        return other->offset_ + std::clamp(address, other->addresses_.begin, other->addresses_.end) -
               other->addresses_.begin;
      };
      lenders_.push_back(other->buffer_);
      shared.push_back({in_buffer(addresses_.begin), in_buffer(addresses_.end)});
    }
    claims.all.push_back(this);
  }
  for (std::size_t i = 0; i < shared.size(); ++i) {
    const std::shared_ptr<Storage> lender = lenders_[i].lock();
    if (!lender || lender->lend_again(shared[i], writes, this)) continue;
    throw ArgumentError{
        "from_dlpack: the tensor overlaps one that is still imported, gaps between rows included; import their whole "
        "array once, and slice that"};
  }
}

Claim::~Claim() {
  if (fork_guard_.inherited()) return;
  for (const std::weak_ptr<Storage>& each : lenders_) {
    if (const std::shared_ptr<Storage> lender = each.lock()) lender->take_back(this);
  }
  Claims& claims = PerProcess<Claims>::get();
  const std::lock_guard lock{claims.mutex};
  std::erase(claims.all, this);
}

void Claim::keep(std::shared_ptr<void> tensor) {
  const std::lock_guard lock{PerProcess<Claims>::get().mutex};
  if (!tensor_) tensor_.swap(tensor);
}

}  // namespace dc::detail::dlpack
