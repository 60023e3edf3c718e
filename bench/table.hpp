#pragma once

#include <string>
#include <vector>

namespace bench {

/// A Markdown table that is printed as it grows.
class Table {
 public:
  struct Column {
    std::string heading;
    int width = 8;  ///< Negative for text, which is set to the left.
  };

  explicit Table(std::vector<Column> columns);

  /// Cells that are lacking stay empty.
  void print_row(std::vector<std::string> cells) const;

 private:
  std::vector<Column> columns_;
};

}  // namespace bench
