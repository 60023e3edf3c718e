#include "telemetry/profiler/words.hpp"

#include <cmath>
#include <initializer_list>

#include "runtime/instruments/names.hpp"
#include "runtime/text.hpp"

namespace dc::detail::telemetry {
namespace {

std::string scaled(double value, double step, std::initializer_list<std::string_view> units) {
  constexpr double kRoundsUp = 999.5;
  const std::string_view* unit = units.begin();
  for (; value >= kRoundsUp && unit + 1 != units.end(); ++unit) value /= step;
  return text(value >= kRoundsUp ? text(std::llround(value)) : system::rounded(value, 3), " ", *unit);
}

/// `character` is valid UTF-8.
char32_t code_point(std::string_view character) {
  const unsigned lead_bits = character.size() == 1 ? 0x7F : 0x7F >> character.size();
  char32_t point = static_cast<unsigned char>(character[0]) & lead_bits;
  for (const char byte : character.substr(1)) point = point << 6 | (byte & 0x3F);
  return point;
}

bool is_control(char32_t point) {
  return point < ' ' || (point >= 0x7F && point < 0xA0) || (point >= 0x2028 && point <= 0x202E) ||
         (point >= 0x2066 && point <= 0x2069);
}

}  // namespace

std::string in_words(Milliseconds time) { return scaled(time.count() * 1e6, 1000, {"ns", "us", "ms", "s"}); }

std::string bytes_in_words(std::uint64_t bytes) {
  return scaled(static_cast<double>(bytes), 1024, {"B", "KiB", "MiB", "GiB", "TiB", "PiB"});
}

std::string rate_in_words(double per_second, std::string_view unit) {
  return text(scaled(per_second, 1000, {"", "k", "M", "G", "T", "P"}), unit, "/s");
}

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    const std::string_view character = text.substr(0, std::max<std::size_t>(length, 1));
    text.remove_prefix(character.size());
    if (length != 0 && !is_control(code_point(character))) {
      shown += character;
    } else if (character == "\n") {
      shown += "\\n";
    } else {
      for (const char byte : character) shown += escaped_byte(byte);
    }
  }
  return shown;
}

}  // namespace dc::detail::telemetry
