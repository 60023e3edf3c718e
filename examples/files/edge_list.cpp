#include "edge_list.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>
#include <stdexcept>
#include <string_view>

#include "system/decimal.hpp"
#include "unzip.hpp"

namespace {

using std::string_view;

/// Everything that counts in an edge list is ASCII, so any other character of UTF-16 may become a question mark.
std::string as_bytes(std::string text) {
  if (text.starts_with("\xEF\xBB\xBF")) return text.substr(3);
  if (!text.starts_with("\xFF\xFE") && !text.starts_with("\xFE\xFF")) return text;
  const std::size_t low = text[0] == '\xFF' ? 0 : 1;
  std::string narrow;
  for (std::size_t i = 2; i + 1 < text.size(); i += 2) narrow += text[i + 1 - low] == 0 ? text[i + low] : '?';
  return narrow;
}

string_view trimmed(string_view text, string_view padding) {
  text.remove_prefix(std::min(text.find_first_not_of(padding), text.size()));
  return text.substr(0, text.find_last_not_of(padding) + 1);
}

/// Half of a pair of quotes stays, so that the parts of "4,000" are no numbers.
string_view unquoted(string_view field) {
  field = trimmed(field, " \t");
  const bool is_quoted = field.size() > 1 && field.front() == field.back() && field.find_first_of("\"'") == 0;
  return is_quoted ? trimmed(field.substr(1, field.size() - 2), " ") : field;
}

/// A spreadsheet's error in the first cell starts none.
string_view without_comment(string_view line) {
  for (const string_view error : {"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"}) {
    if (line.starts_with(error)) return line;
  }
  return line.substr(0, line.find('#'));
}

/// A line with tabs or semicolons may have commas inside its numbers, and one with spaces may have them further on.
void split(string_view line, std::vector<string_view>& fields) {
  line = trimmed(line, " ");
  const std::size_t comma = line.find(',');
  const auto is_one_field = [&](std::size_t end) {
    return end != string_view::npos && trimmed(line.substr(0, end), " \t").find_first_of(" \t") == string_view::npos;
  };
  const bool has_tabs = trimmed(line, "\t").find('\t') != string_view::npos && line.find(",\t") == string_view::npos;
  const string_view separators = is_one_field(line.find(';')) ? ";" : is_one_field(comma) && !has_tabs ? "," : " \t";
  const bool is_over_row_numbers = line.starts_with('\t') && line.find_first_of("+-.0123456789\"\t #%", 1) != 1;
  fields.clear();
  for (std::size_t start = 0; start <= line.size();) {
    const std::size_t end = std::min(line.find_first_of(separators, start), line.size());
    if (end > start || separators.size() == 1 || (start == 0 && is_over_row_numbers))
      fields.push_back(unquoted(line.substr(start, end - start)));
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

/// Also "7.0" and "7.000e+00", as pandas and NumPy write it; but not "7.000", which may be thousands, nor "1.2E+11".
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

std::string quoted(string_view text) {
  std::string shown{text.substr(0, 40)};
  std::ranges::replace_if(shown, [](char c) { return static_cast<unsigned char>(c) < ' '; }, ' ');
  return "'" + shown + (text.size() > 40 ? "...'" : "'");
}

class Reader {
 public:
  explicit Reader(bool with_weights) : with_weights_(with_weights) {}

  void read(string_view text) {
    if (text.starts_with("%%MatrixMarket"))
      throw std::runtime_error{"it is a Matrix Market file, and not an edge list"};
    if (text.find('\0') != string_view::npos)
      throw std::runtime_error{"it is not text; unpack it, or export it as CSV"};
    for (std::size_t start = 0; start < text.size();) {
      std::size_t end = start;
      while (end < text.size() && text[end] != '\n' && text[end] != '\r') ++end;
      ++line_;
      const string_view line = text.substr(start, end - start);
      split(without_comment(line), fields_);
      if (!fields_.empty() && !fields_[0].starts_with('%')) read_fields();
      start = end + (text.substr(end).starts_with("\r\n") ? 2 : 1);
    }
  }

  EdgeList finish() {
    if (edges_.empty()) {
      throw std::runtime_error{headings_ == 0 ? "it has no edges"
                                              : "it has no edges; a node's id must be a whole number"};
    }
    EdgeList graph;
    for (const Line& edge : edges_) graph.ids.insert(graph.ids.end(), {edge.from, edge.to});
    std::ranges::sort(graph.ids);
    graph.ids.erase(std::ranges::unique(graph.ids).begin(), graph.ids.end());
    if (edges_.size() > std::numeric_limits<int>::max() / 2) throw std::runtime_error{"it has more than 2^30 edges"};
    const auto node = [&](std::int64_t id) {
      return static_cast<int>(std::ranges::lower_bound(graph.ids, id) - graph.ids.begin());
    };
    for (const Line& edge : edges_) graph.edges.push_back({node(edge.from), node(edge.to), edge.weight});
    std::ranges::sort(graph.edges);
    const auto ends = [](const EdgeList::Edge& edge) { return std::pair{edge.from, edge.to}; };
    graph.edges.erase(std::ranges::unique(graph.edges, {}, ends).begin(), graph.edges.end());
    if (headings_ != 0)
      graph.notes.push_back("took " + std::to_string(headings_) + " line(s) before the first edge for headings");
    if (has_more_columns_)
      graph.notes.emplace_back(with_weights_ ? "ignored the columns after the weights"
                                             : "ignored the columns after the two ids");
    return graph;
  }

 private:
  struct Line {
    std::int64_t from, to;
    double weight;
  };

  [[noreturn]] void refuse(const std::string& problem) const {
    throw std::runtime_error{"line " + std::to_string(line_) + ": " + problem};
  }

  /// The names tell the columns; so does the empty one over the row numbers of pandas.
  void read_heading() {
    constexpr std::array<std::array<string_view, 5>, 3> kNames{{{"source", "src", "from", "fromnodeid", "start"},
                                                                {"target", "dst", "to", "tonodeid", "destination"},
                                                                {"weight", "length", "cost", "distance", "dist"}}};
    ++headings_;
    const std::size_t first = fields_[0].empty() ? 1 : 0;
    std::array<std::size_t, 3> named{kNone, kNone, kNone};
    for (std::size_t column = 0; column < fields_.size(); ++column) {
      std::string name{fields_[column]};
      for (char& c : name) c = static_cast<char>(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
      for (std::size_t role = 0; role < 3; ++role)
        named[role] = std::ranges::count(kNames[role], name) != 0 ? column : named[role];
    }
    columns_ = named[0] != kNone && named[1] != kNone ? named : std::array{first, first + 1, first + 2};
  }

  std::int64_t id_in(std::size_t column) const {
    if (column >= fields_.size()) refuse("an edge needs two ids, with a tab, a space or a comma between them");
    const std::optional<std::int64_t> id = to_id(fields_[column]);
    if (!id)
      refuse(quoted(fields_[column]) +
             " is not a whole number of 64 bits, written out in full, as a node's id must be");
    return *id;
  }

  double weight() {
    const bool has_weight = columns_[2] < fields_.size() && fields_[columns_[2]] != "{}";
    if (edges_.empty()) is_weighted_ = has_weight;
    if (has_weight != is_weighted_) refuse("either every edge has a weight, or none has");
    if (!has_weight) return 1;
    const std::optional<double> weight = to_number(fields_[columns_[2]]);
    if (!weight || !std::isfinite(*weight) || *weight < 0) {
      refuse("the weight " + quoted(fields_[columns_[2]]) +
             " is not a number of 0 or more, with a point for its fraction");
    }
    return *weight;
  }

  void read_fields() {
    const auto is_word = [&](std::size_t column) {
      return column >= fields_.size() || fields_[column].find_first_of("+-.0123456789") != 0;
    };
    const bool is_title = is_word(0) && !fields_[0].empty() && fields_.size() > 3 && is_word(2);
    if (edges_.empty() && ((is_word(0) && is_word(1)) || is_title)) return read_heading();
    edges_.push_back({id_in(columns_[0]), id_in(columns_[1]), with_weights_ ? weight() : 1});
    const std::size_t used = std::max(columns_[0], columns_[1]) + (is_weighted_ ? 2 : 1);
    has_more_columns_ = has_more_columns_ || (fields_.size() > used && fields_[used] != "{}");
  }

  static constexpr std::size_t kNone = std::numeric_limits<std::size_t>::max();

  const bool with_weights_;
  std::size_t line_ = 0;
  std::vector<string_view> fields_;
  std::array<std::size_t, 3> columns_{0, 1, 2};
  std::size_t headings_ = 0;
  bool is_weighted_ = false;
  bool has_more_columns_ = false;
  std::vector<Line> edges_;
};

}  // namespace

EdgeList read_edge_list(const std::string& path, bool with_weights) try {
  Reader reader{with_weights};
  reader.read(as_bytes(read_unzipped(path)));
  return reader.finish();
} catch (const std::runtime_error& error) {
  throw std::runtime_error{"cannot read '" + path + "': " + error.what()};
}
