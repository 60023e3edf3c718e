/// An in-memory DuckDB, through the C API of the libduckdb.so that the loader finds, or that DUCKDB_LIBRARY names.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace bench {

class DuckDb {
 public:
  using Table = std::vector<std::vector<double>>;

  /// Throws `Absent`.
  DuckDb();

  std::string version() const;
  Table query(const std::string& sql) const;
  /// Appends `row(i)` for each `i`, converted to the columns' types.
  void append(const char* table, std::size_t rows, const std::function<std::vector<double>(std::size_t)>& row) const;

 private:
  template <class Result, class... Arguments>
  auto function(const char* name) const;

  void* library_;
  void* connection_ = nullptr;
};

}  // namespace bench
