#include "runtime/cache/entry_format.hpp"

#include <cstring>

#include "runtime/text.hpp"

namespace dc::detail {
namespace {

constexpr std::string_view kMagic = "DCCACHED";

struct Header {
  char magic[8];
  std::uint64_t version;
  std::uint64_t key_high;
  std::uint64_t key_low;
};
static_assert(sizeof(Header) + bundle::kMessageHeaderSize == kEntryHeadSize);

std::string_view after_header(const bundle::Digest& key, std::string_view bytes) {
  if (bytes.size() < kEntryHeadSize) throw bundle::FormatError{"it is cut short"};
  if (!bytes.starts_with(kMagic)) throw bundle::FormatError{text("it does not start with '", kMagic, "'")};
  Header header{};
  std::memcpy(&header, bytes.data(), sizeof header);
  if (header.version != kEntryVersion) {
    throw bundle::FormatError{text("it has format version ", header.version, ", not ", kEntryVersion)};
  }
  if (bundle::Digest{header.key_high, header.key_low} != key) throw bundle::FormatError{"it holds another key"};
  return bytes.substr(sizeof header);
}

}  // namespace

std::string write_entry(const bundle::Digest& key, const bundle::Reply& product) {
  Header header{{}, kEntryVersion, key.high, key.low};
  kMagic.copy(header.magic, sizeof header.magic);
  return std::string{reinterpret_cast<const char*>(&header), sizeof header} + bundle::write_message(product);
}

std::uint64_t entry_size(const bundle::Digest& key, std::string_view head) {
  return sizeof(Header) + bundle::message_size(after_header(key, head));
}

bundle::Reply read_entry(const bundle::Digest& key, std::string_view bytes) {
  return bundle::read_reply(after_header(key, bytes));
}

}  // namespace dc::detail
