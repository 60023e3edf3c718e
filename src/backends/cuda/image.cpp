#include "cuda/image.hpp"

#include <elf.h>

#include <cstdint>
#include <cstring>

#include "common/status.hpp"

namespace dc::cuda {
namespace {

constexpr std::string_view kFatbinMagic = "\x50\xed\x55\xba";

struct FatbinHeader {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_size;
  std::uint64_t body_size;
};

void require_range(std::string_view code, std::uint64_t offset, std::uint64_t size) {
  if (offset > code.size() || size > code.size() - offset) {
    throw backend::Failure{"the cubin or fatbin is cut short or damaged", DC_BAD_CODE};
  }
}

template <class Header>
Header header_at(std::string_view code, std::uint64_t offset) {
  require_range(code, offset, sizeof(Header));
  Header header;
  std::memcpy(&header, code.data() + offset, sizeof header);
  return header;
}

}  // namespace

bool is_binary(std::string_view code) { return code.starts_with(ELFMAG) || code.starts_with(kFatbinMagic); }

void require_whole(std::string_view code) {
  if (code.starts_with(kFatbinMagic)) {
    const auto header = header_at<FatbinHeader>(code, 0);
    require_range(code, header.header_size, header.body_size);
  } else if (code.starts_with(ELFMAG)) {
    // A cubin ends with these two tables.
    const auto header = header_at<Elf64_Ehdr>(code, 0);
    require_range(code, header.e_shoff, std::uint64_t{header.e_shnum} * header.e_shentsize);
    require_range(code, header.e_phoff, std::uint64_t{header.e_phnum} * header.e_phentsize);
  }
}

}  // namespace dc::cuda
