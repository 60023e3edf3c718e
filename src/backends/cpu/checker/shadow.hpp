#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

namespace dc::cpu {

/// One remembered access.
struct Stamp {
  std::uint64_t item = 0;  ///< Its number in the launch; 0 if the stamp is free.
  std::uint64_t time : 39 = 0;
  std::uint64_t site : 22 = 0;
  bool writes : 1 = false;
  bool is_atomic : 1 = false;
  bool is_group_scope : 1 = false;
};
static_assert(sizeof(Stamp) == 16);

/// A few stamps for each piece of the memory that a launch touches. A page gets them when it is first touched, one to a
/// piece until some piece needs more, and its pieces are as large as all accesses to it allow.
class Shadow {
  struct Page;

 public:
  static constexpr std::size_t kLargestPiece = 16;

  class Piece {
   public:
    Piece(Shadow& shadow, Page& page, std::uintptr_t address) : shadow_(shadow), page_(page), address_(address) {}

    const std::byte* data() const { return reinterpret_cast<const std::byte*>(address_); }
    std::size_t size() const { return std::size_t{1} << page_.shift; }
    int stamp_count() const { return static_cast<int>(page_.planes.size()); }
    Stamp& operator[](int stamp) const { return page_.planes[stamp][(address_ % kPageBytes) >> page_.shift]; }
    Stamp& add_stamp() const {
      page_.planes.push_back(shadow_.new_plane(page_.shift));
      return (*this)[stamp_count() - 1];
    }

   private:
    Shadow& shadow_;
    Page& page_;
    std::uintptr_t address_;
  };

  /// Calls `visit(piece)` for the pieces that make up a range. Throws `std::bad_alloc` before the host is full.
  template <class Visit>
  void for_each(std::uintptr_t address, std::size_t bytes, Visit visit) {
    const int shift = std::countr_zero(address | bytes | kLargestPiece);
    for (const std::uintptr_t end = address + bytes; address < end;) {
      Page& page = page_at(address / kPageBytes);
      if (page.shift > shift) split(page, shift);
      const std::uintptr_t stop = std::min(end, (address / kPageBytes + 1) * kPageBytes);
      for (; address < stop; address += std::size_t{1} << page.shift) visit(Piece{*this, page, address});
    }
  }

 private:
  static constexpr std::size_t kPageBytes = 1024;

  struct Page {
    int shift = std::countr_zero(kLargestPiece);  ///< A piece has 2^shift bytes.
    std::vector<std::vector<Stamp>> planes;       ///< Each has one stamp for every piece.
  };
  struct Recent {
    std::uintptr_t number = 0;
    Page* page = nullptr;
  };

  Page& page_at(std::uintptr_t number) {
    Recent& recent = recent_[number % recent_.size()];
    if (recent.number != number) recent = {number, &pages_[number]};
    return *recent.page;
  }
  void split(Page& page, int shift);
  std::vector<Stamp> new_plane(int shift);

  std::unordered_map<std::uintptr_t, Page> pages_;
  std::array<Recent, 61> recent_;
  std::size_t bytes_since_look_ = 0;
};

}  // namespace dc::cpu
