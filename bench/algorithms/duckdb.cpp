#include "duckdb.hpp"

#include <dlfcn.h>

#include <cstdlib>

#include "figures/figure.hpp"

namespace bench {

template <class Result, class... Arguments>
auto DuckDb::function(const char* name) const {
  void* found = dlsym(library_, name);
  if (found == nullptr) throw Absent{std::string{"this DuckDB has no "} + name};
  return reinterpret_cast<Result (*)(Arguments...)>(found);
}

DuckDb::DuckDb() {
  const char* path = std::getenv("DUCKDB_LIBRARY");
  library_ = dlopen(path != nullptr ? path : "libduckdb.so", RTLD_NOW);
  if (library_ == nullptr) throw Absent{dlerror()};
  void* database = nullptr;
  require(function<int, const char*, void**>("duckdb_open")(nullptr, &database) == 0 &&
              function<int, void*, void**>("duckdb_connect")(database, &connection_) == 0,
          "opening DuckDB");
}

std::string DuckDb::version() const { return function<const char*>("duckdb_library_version")(); }

DuckDb::Table DuckDb::query(const std::string& sql) const {
  std::uint64_t result[8] = {};  // A duckdb_result has six words.
  if (function<int, void*, const char*, void*>("duckdb_query")(connection_, sql.c_str(), result) != 0) {
    throw std::runtime_error{function<const char*, void*>("duckdb_result_error")(result)};
  }
  Table table(function<std::uint64_t, void*>("duckdb_row_count")(result),
              std::vector<double>(function<std::uint64_t, void*>("duckdb_column_count")(result)));
  const auto value = function<double, void*, std::uint64_t, std::uint64_t>("duckdb_value_double");
  for (std::size_t row = 0; row < table.size(); ++row) {
    for (std::size_t column = 0; column < table[row].size(); ++column) table[row][column] = value(result, column, row);
  }
  function<void, void*>("duckdb_destroy_result")(result);
  return table;
}

void DuckDb::append(const char* table, std::size_t rows,
                    const std::function<std::vector<double>(std::size_t)>& row) const {
  void* appender = nullptr;
  int failures = function<int, void*, const char*, const char*, void**>("duckdb_appender_create")(connection_, nullptr,
                                                                                                  table, &appender);
  const auto add = function<int, void*, double>("duckdb_append_double");
  const auto end_row = function<int, void*>("duckdb_appender_end_row");
  for (std::size_t i = 0; i < rows && failures == 0; ++i) {
    for (const double value : row(i)) failures += add(appender, value);
    failures += end_row(appender);
  }
  require(failures + function<int, void**>("duckdb_appender_destroy")(&appender) == 0, "filling DuckDB's table");
}

}  // namespace bench
