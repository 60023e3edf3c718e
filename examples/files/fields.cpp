#include "fields.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "system/decimal.hpp"

using std::string_view;

namespace {

string_view trimmed(string_view text, string_view padding) {
  text.remove_prefix(std::min(text.find_first_not_of(padding), text.size()));
  return text.substr(0, text.find_last_not_of(padding) + 1);
}

/// The end of the line if there is none.
std::size_t find_outside_quotes(string_view line, string_view any, std::size_t start = 0) {
  for (bool is_quoted = false; start < line.size(); ++start) {
    if (line[start] == '"') is_quoted = !is_quoted;
    if (!is_quoted && std::ranges::find(any, line[start]) != any.end()) break;
  }
  return start;
}

string_view unquoted(string_view field) {
  field = trimmed(field, " \t");
  const bool is_quoted = field.size() > 1 && field.front() == field.back() && field.find_first_of("\"'") == 0;
  return is_quoted ? trimmed(field.substr(1, field.size() - 2), " ") : field;
}

}  // namespace

std::string as_bytes(std::string text) {
  if (text.starts_with("\xEF\xBB\xBF")) return text.substr(3);
  if (!text.starts_with("\xFF\xFE") && !text.starts_with("\xFE\xFF")) return text;
  const std::size_t low = text[0] == '\xFF' ? 0 : 1;
  std::string narrow;
  for (std::size_t i = 2; i + 1 < text.size(); i += 2) narrow += text[i + 1 - low] == 0 ? text[i + low] : '?';
  return narrow;
}

string_view without_comment(string_view line) {
  if (trimmed(line, " \t").starts_with('%')) return {};
  const std::size_t start = find_outside_quotes(line, "#");
  for (const string_view error : {"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"}) {
    if (line.substr(start).starts_with(error)) return line;
  }
  return line.substr(0, start);
}

// A line with tabs or semicolons may have commas inside its numbers, and one with spaces may have them further on.
char separator_of(string_view line) {
  line = trimmed(line, " \t");
  const auto ends_first_field = [&](string_view separator) {
    const std::size_t end = find_outside_quotes(line, separator);
    const string_view first = trimmed(line.substr(0, end), " \t");
    return end < line.size() && find_outside_quotes(first, " \t") == first.size();
  };
  const bool has_tabs = find_outside_quotes(line, "\t") < line.size() && line.find(",\t") == string_view::npos;
  return ends_first_field(";") ? ';' : ends_first_field(",") && !has_tabs ? ',' : ' ';
}

void split(string_view line, char separator, std::vector<string_view>& fields) {
  const string_view any = separator == ' ' ? " \t" : string_view{&separator, 1};
  fields.clear();
  for (std::size_t start = 0; start <= line.size();) {
    const std::size_t end = find_outside_quotes(line, any, start);
    if (end > start || separator != ' ') fields.push_back(unquoted(line.substr(start, end - start)));
    start = end + 1;
  }
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
}

std::optional<double> to_number(string_view text) {
  double number = 0;
  if (text.starts_with('+')) text.remove_prefix(1);
  const auto [end, error] = dc::system::parse(text, number);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional{number} : std::nullopt;
}

std::optional<std::int64_t> to_id(string_view text) {
  std::int64_t id = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), id);
  if (error == std::errc{} && end == text.data() + text.size()) return id;
  const std::optional<double> number = to_number(text);
  if (!number || *number != std::floor(*number) || std::abs(*number) >= 0x1p53) return std::nullopt;
  const string_view mantissa = text.substr(0, text.find_first_of("eE"));
  const auto digits = std::ranges::count_if(mantissa, [](char c) { return c >= '0' && c <= '9'; });
  const bool is_grouped = text.size() > 4 && text[text.size() - 4] == '.' && mantissa == text;
  if (is_grouped || std::abs(*number) >= std::pow(10.0, digits)) return std::nullopt;
  return static_cast<std::int64_t>(*number);
}
