/// A file of the cache. All numbers are little-endian.
///
///   "DCCACHED" | u64 version | 16 bytes key | a reply of the compiler, with its own version, size and checksum
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "bundle/digest.hpp"
#include "bundle/messages.hpp"

namespace dc::detail {

/// It goes into every key, so that two releases can share a folder.
inline constexpr std::uint64_t kEntryVersion = 1;
inline constexpr std::size_t kEntryHeadSize = 32 + bundle::kMessageHeaderSize;

std::string write_entry(const bundle::Digest& key, const bundle::Reply& product);

/// The size of the whole, from its first `kEntryHeadSize` bytes. Both throw `FormatError`, also for another key's
/// entry.
std::uint64_t entry_size(const bundle::Digest& key, std::string_view head);
bundle::Reply read_entry(const bundle::Digest& key, std::string_view bytes);

}  // namespace dc::detail
