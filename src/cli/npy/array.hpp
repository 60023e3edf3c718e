#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cli/npy/dtype.hpp"

namespace dc::npy {

struct Array {
  Dtype dtype;
  std::vector<std::uint64_t> shape;  ///< Empty for a 0-d array, which holds one element.
  std::string data;                  ///< In C order and this machine's byte order, whatever the file had.
};

/// Reads the contents of a .npy file of version 1, 2 or 3. Throws `std::runtime_error`, with a reason that can follow
/// the file's name.
Array read_array(std::string file);

/// The contents of a .npy file, in the oldest version that can hold the header.
std::string write_array(const Array& array);

}  // namespace dc::npy
