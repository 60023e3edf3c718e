#include "bundle/digest.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace dc::bundle {

Digest digest_of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

std::string to_hex(const Digest& digest) {
  std::string text;
  for (const std::uint64_t half : {digest.high, digest.low}) {
    for (int shift = 60; shift >= 0; shift -= 4) text += "0123456789abcdef"[(half >> shift) % 16];
  }
  return text;
}

}  // namespace dc::bundle
