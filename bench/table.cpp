#include "table.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace bench {

Table::Table(std::vector<Column> columns) : columns_(std::move(columns)) {
  std::string rule;
  for (Column& column : columns_) {
    const int width = std::max<int>(std::abs(column.width), column.heading.size());
    column.width = column.width < 0 ? -width : width;
    std::printf("| %*s ", column.width, column.heading.c_str());
    rule += "|" + std::string(width + 1, '-') + (column.width < 0 ? "-" : ":");
  }
  std::printf("|\n%s|\n", rule.c_str());
  std::fflush(stdout);
}

void Table::print_row(std::vector<std::string> cells) const {
  cells.resize(columns_.size());
  for (std::size_t index = 0; index < cells.size(); ++index) {
    std::ranges::replace_if(cells[index], [](char letter) { return letter == '|' || letter == '\n'; }, ' ');
    std::printf("| %*s ", columns_[index].width, cells[index].c_str());
  }
  std::printf("|\n");
  std::fflush(stdout);
}

}  // namespace bench
