#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace dc::bundle {

/// 128 bits of XXH3: two inputs never share them by chance.
struct Digest {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  auto operator<=>(const Digest&) const = default;
};

Digest digest_of(std::string_view bytes);

/// 32 characters.
std::string to_hex(const Digest& digest);

namespace digesting {

inline void add(std::string& out, std::uint64_t number) {
  out.append(reinterpret_cast<const char*>(&number), sizeof number);
}

inline void add(std::string& out, const Digest& digest) {
  add(out, digest.high);
  add(out, digest.low);
}

inline void add(std::string& out, std::string_view text) { add(out, digest_of(text)); }

inline void add(std::string& out, const std::vector<std::string>& list) {
  add(out, list.size());
  for (const std::string& text : list) add(out, text);
}

}  // namespace digesting

/// Of numbers, digests, strings and lists of strings. Moving the border between two parts changes it.
template <class... Parts>
Digest digest_of_parts(const Parts&... parts) {
  std::string bytes;
  bytes.reserve(sizeof...(Parts) * sizeof(Digest));
  (digesting::add(bytes, parts), ...);
  return digest_of(bytes);
}

}  // namespace dc::bundle
