/// Reading a data set. Every failure is a `std::runtime_error` that names the file.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

struct DataSet {
  std::size_t width = 0;      ///< Features in a row.
  std::vector<float> values;  ///< Row by row.
  std::vector<std::int64_t> labels;

  std::size_t rows() const { return labels.size(); }
};

/// Each file is a .npy or an IDX file, compressed with gzip or not. The first axis counts the rows. A label is a whole
/// number, or a row of zeros with a single 1.
DataSet read_data_set(const std::string& features_path, const std::string& labels_path);
