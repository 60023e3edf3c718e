#include "cli/numbers.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <concepts>
#include <cstring>
#include <limits>

#include "bundle/scalars.hpp"
#include "cli/errors.hpp"
#include "system/decimal.hpp"

namespace dc::cli {
namespace {

template <class T>
concept Narrow = std::same_as<T, half> || std::same_as<T, bfloat16>;

[[noreturn]] void reject(std::string_view text, const std::string& reason) {
  throw UsageError{text.empty() ? "a number is missing" : "'" + std::string{text} + "' " + reason};
}

std::string out_of_range(Scalar scalar) { return "is out of range for " + std::string{to_string(scalar)}; }

bool parse(std::string_view text, Scalar /*scalar*/, bool /*type*/) {
  if (text == "1" || text == "true" || text == "True") return true;
  if (text == "0" || text == "false" || text == "False") return false;
  reject(text, "is not true, false, 1 or 0");
}

template <std::integral T>
T parse(std::string_view text, Scalar scalar, T /*type*/) {
  const bool negative = text.starts_with('-');
  std::string_view digits = text.substr(negative || text.starts_with('+') ? 1 : 0);
  const bool hexadecimal = digits.starts_with("0x") || digits.starts_with("0X");
  if (hexadecimal) digits.remove_prefix(2);
  std::uint64_t magnitude = 0;
  const auto [end, error] =
      std::from_chars(digits.data(), digits.data() + digits.size(), magnitude, hexadecimal ? 16 : 10);
  if (error == std::errc::invalid_argument || end != digits.data() + digits.size()) {
    reject(text, "is not a whole number written in digits");
  }
  using Limits = std::numeric_limits<T>;
  const std::uint64_t largest = Limits::max();
  if (error != std::errc{} || magnitude > (negative ? (Limits::is_signed ? largest + 1 : 0) : largest)) {
    reject(text, out_of_range(scalar) + " (" + std::to_string(Limits::min()) + " to " + std::to_string(largest) + ")");
  }
  return static_cast<T>(negative ? 0 - magnitude : magnitude);
}

template <std::floating_point T>
T parse(std::string_view text, Scalar scalar, T value) {
  const std::string_view digits = text.substr(text.starts_with('+') && !text.starts_with("+-") ? 1 : 0);
  const auto [end, error] = system::parse(digits, value);
  if (error == std::errc::invalid_argument || end != digits.data() + digits.size()) reject(text, "is not a number");
  if (error != std::errc{}) reject(text, out_of_range(scalar));
  return value;
}

template <Narrow T>
T parse(std::string_view text, Scalar scalar, T /*type*/) {
  const double value = parse(text, scalar, double{});
  const T rounded{value};
  if (std::fpclassify(value) == FP_NORMAL && (rounded == 0 || std::isinf(static_cast<float>(rounded)))) {
    reject(text, out_of_range(scalar));
  }
  return rounded;
}

void store(Scalar scalar, std::string_view text, char* bytes) {
  bundle::visit_scalar(scalar, [&](auto type) {
    const auto value = parse(text, scalar, type);
    std::memcpy(bytes, &value, sizeof value);
  });
}

template <class T>
std::string format(const char* bytes, T value) {
  std::memcpy(&value, bytes, sizeof value);
  if constexpr (Narrow<T>) {
    return system::shortest(static_cast<float>(value));
  } else if constexpr (std::floating_point<T>) {
    return system::shortest(value);
  } else {
    return std::to_string(value);
  }
}

std::string format(const char* bytes, bool /*type*/) { return *bytes != 0 ? "true" : "false"; }

std::string format_scalar(Scalar scalar, const char* bytes) {
  return bundle::visit_scalar(scalar, [&](auto type) { return format(bytes, type); });
}

/// The runs of scalars in a value of `type`; none where they are not known.
std::vector<Field> fields_of(const Type& type) {
  if (type.scalar != Scalar::None) return {{"", type.scalar, 0, 1}};
  if (type.name == "std::complex<float>" || type.name == "std::complex<double>") {
    const Scalar part = type.size == 2 * sizeof(float) ? Scalar::Float32 : Scalar::Float64;
    return {{"real", part, 0, 1}, {"imag", part, type.size / 2, 1}};
  }
  return type.fields;
}

}  // namespace

std::vector<std::string_view> split_at_commas(std::string_view text) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(',', start), text.size());
    std::string_view part = text.substr(start, end - start);
    part.remove_prefix(std::min(part.find_first_not_of(" \t\r\n"), part.size()));
    parts.push_back(part.substr(0, part.find_last_not_of(" \t\r\n") + 1));
    start = end + 1;
  }
  return parts;
}

std::int64_t parse_count(std::string_view text) {
  const std::int64_t count = parse(text, Scalar::Int64, std::int64_t{});
  if (count < 0) reject(text, "is negative");
  return count;
}

std::string parse_values(const Type& type, std::string_view text) {
  const std::vector<Field> fields = fields_of(type);
  std::size_t per_value = 0;
  std::string names;
  for (const Field& field : fields) {
    per_value += field.count;
    names += (names.empty() ? "" : ", ") + field.name;
    if (field.count != 1) names += "[" + std::to_string(field.count) + "]";
  }
  if (per_value == 0) {
    throw UsageError{type.name + " is not made of plain numbers alone; give its bytes in a .npy file"};
  }
  const std::vector<std::string_view> numbers = split_at_commas(text);
  if (numbers.size() % per_value != 0) {
    throw UsageError{"each " + type.name + " takes " + std::to_string(per_value) + " numbers (" + names + "), but " +
                     std::to_string(numbers.size()) + (numbers.size() == 1 ? " is" : " are") + " given"};
  }

  std::string bytes(numbers.size() / per_value * type.size, '\0');
  auto number = numbers.begin();
  for (std::size_t start = 0; start < bytes.size(); start += type.size) {
    for (const Field& field : fields) {
      for (std::size_t i = 0; i < field.count; ++i) {
        store(field.scalar, *number++, &bytes[start + field.offset + i * size_of(field.scalar)]);
      }
    }
  }
  return bytes;
}

std::string format_value(const Type& type, const char* bytes) {
  constexpr std::size_t kShown = 16;
  if (type.scalar != Scalar::None) return format_scalar(type.scalar, bytes);
  std::vector<Field> fields = fields_of(type);
  if (fields.empty()) fields.push_back({"bytes", Scalar::UInt8, 0, type.size});
  std::string text;
  for (const Field& field : fields) {
    text += (text.empty() ? "" : ", ") + field.name + (field.count == 1 ? "=" : "=[");
    for (std::size_t i = 0; i < std::min<std::size_t>(field.count, kShown); ++i) {
      text += (i == 0 ? "" : ", ") + format_scalar(field.scalar, bytes + field.offset + i * size_of(field.scalar));
    }
    if (field.count != 1) text += field.count > kShown ? ", ...]" : "]";
  }
  return "{" + text + "}";
}

}  // namespace dc::cli
