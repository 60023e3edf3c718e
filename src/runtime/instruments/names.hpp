/// Makes users' text fit for every format that instruments write.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace dc::detail {

inline constexpr std::size_t kLongestName = 512;

/// Whether it is short ASCII without a zero byte, which `clean_name` leaves as it is.
inline bool is_plain_name(std::string_view name) {
  // A byte is zero or beyond ASCII if it has its top bit set, or gets it by losing one.
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  std::uint64_t signs = 0;
  if (name.size() < sizeof signs) {
    for (const char byte : name) signs |= static_cast<unsigned char>(byte | (byte - 1));
  } else {
    for (std::size_t at = 0; at < name.size(); at += sizeof signs) {
      std::uint64_t word = 0;
      std::memcpy(&word, name.data() + std::min(at, name.size() - sizeof word), sizeof word);
      signs |= word | (word - kOnes);
    }
  }
  return (signs & kOnes << 7) == 0 && name.size() <= kLongestName;
}

/// The bytes of the first character, if that is valid UTF-8 and no zero; else 0.
std::size_t character_length(std::string_view text);

/// "\xNN"
std::string escaped_byte(char byte);

/// Valid UTF-8, with an escape for each byte that is zero or not part of a character. One that would be longer than
/// `kLongestName` is cut, and ends in a hash of the whole.
std::string clean_name(std::string_view name);

}  // namespace dc::detail
