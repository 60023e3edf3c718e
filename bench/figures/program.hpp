/// The `main` of a benchmark that prints figures.
#pragma once

#include <string>
#include <vector>

namespace bench {

struct Row {
  std::string name;
  void (*measure)();
};

/// `groups` are beginnings of the rows' names. `limit` is the usual number of seconds after which a row is stopped.
int run_program(int argc, char** argv, const std::string& purpose, const std::vector<Row>& rows,
                std::vector<std::string> groups, unsigned limit) noexcept;

}  // namespace bench
