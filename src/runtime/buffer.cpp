#include <dotcompute/buffer.hpp>
#include <dotcompute/error.hpp>

#include "runtime/internals.hpp"
#include "runtime/storage.hpp"
#include "runtime/text.hpp"

namespace dc::detail {
namespace {

std::string length(const Region& region, std::size_t element_size) {
  return text(label(region, "the buffer"), ", which has ", counted(region.size / element_size, "element"));
}

}  // namespace

std::string label(const Region& region, std::string_view unnamed) {
  return region.storage ? region.storage->label(unnamed) : std::string{unnamed};
}

Region Region::slice(Index first, Index count, std::size_t element_size) const {
  const auto elements = static_cast<Index>(size / element_size);
  if (first < 0 || count < 0 || first > elements || count > elements - first) {
    throw ArgumentError{text("slice(", first, ", ", count, ") does not lie inside ", length(*this, element_size))};
  }
  return {storage, offset + first * element_size, count * element_size};
}

void Region::get(Index index, std::size_t element_size, void* to) const {
  if (index < 0 || index >= static_cast<Index>(size / element_size)) {
    throw ArgumentError{text("get(", index, ") is outside ", length(*this, element_size))};
  }
  const std::size_t begin = offset + index * element_size;
  storage->copy_out({begin, begin + element_size}, static_cast<std::byte*>(to));
}

void Region::copy_to(void* to) const {
  if (size != 0) storage->copy_out(range_of(*this), static_cast<std::byte*>(to));
}

void* Region::open(bool write) const { return size != 0 ? storage->open(range_of(*this), write) : nullptr; }

void Region::close(bool write) const noexcept {
  if (size != 0) storage->close(range_of(*this), write);
}

std::string Region::name() const { return storage ? storage->name() : std::string{}; }

void Region::rename(std::string_view name) const {
  if (storage) storage->rename(name);
}

}  // namespace dc::detail
