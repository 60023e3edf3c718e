#include "runtime/instruments/names.hpp"

#include <algorithm>

#include "bundle/digest.hpp"

namespace dc::detail {
namespace {

bool continues(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

}  // namespace

std::size_t character_length(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  if (first < 0x80) return first != 0 ? 1 : 0;
  const std::size_t length = first < 0xE0 ? 2 : first < 0xF0 ? 3 : 4;
  if (first < 0xC2 || first > 0xF4 || text.size() < length) return 0;
  if (!std::ranges::all_of(text.substr(1, length - 1), continues)) return 0;
  const auto second = static_cast<unsigned char>(text[1]);
  const unsigned lowest = first == 0xE0 ? 0xA0 : first == 0xF0 ? 0x90 : 0x80;
  const unsigned highest = first == 0xED ? 0x9F : first == 0xF4 ? 0x8F : 0xBF;
  return second >= lowest && second <= highest ? length : 0;
}

std::string escaped_byte(char byte) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  const auto value = static_cast<unsigned char>(byte);
  return {'\\', 'x', kDigits[value / 16], kDigits[value % 16]};
}

std::string clean_name(std::string_view name) {
  std::string clean;
  for (std::string_view rest = name; !rest.empty() && clean.size() <= kLongestName;) {
    const std::size_t length = character_length(rest);
    clean += length != 0 ? std::string{rest.substr(0, length)} : escaped_byte(rest[0]);
    rest.remove_prefix(std::max<std::size_t>(length, 1));
  }
  if (clean.size() <= kLongestName) return clean;
  const std::string ending = "..." + bundle::to_hex(bundle::digest_of(name)).substr(0, 8);
  std::size_t kept = kLongestName - ending.size();
  while (continues(clean[kept])) --kept;
  return clean.substr(0, kept) + ending;
}

}  // namespace dc::detail
