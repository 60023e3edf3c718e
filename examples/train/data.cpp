#include "data.hpp"

#include <dotcompute/kernel/narrow_float.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <span>
#include <stdexcept>

#include "cli/npy/array.hpp"
#include "unzip.hpp"

namespace {

using dc::npy::Array;
using std::to_string;

/// Two zeros, a letter for the type and the rank; then the sizes and the elements, with their highest bytes first.
Array read_idx(const std::string& file) {
  const std::map<int, const char*> types{{0x08, "'|u1'"}, {0x09, "'|i1'"}, {0x0B, "'>i2'"},
                                         {0x0C, "'>i4'"}, {0x0D, "'>f4'"}, {0x0E, "'>f8'"}};
  if (file.size() < 4 || file[0] != 0 || file[1] != 0 || !types.contains(file[2])) {
    throw std::runtime_error{file.starts_with("PK")
                                 ? "it is a .npz or .zip archive; unzip it, and give the files inside"
                                 : "it is neither a .npy nor an IDX file; save it with numpy.save"};
  }
  Array array{
      dc::npy::parse_dtype(types.at(file[2])), std::vector<std::uint64_t>(static_cast<unsigned char>(file[3])), {}};
  std::size_t at = 4;
  if (file.size() < at + 4 * array.shape.size()) throw std::runtime_error{"its header is cut short"};
  std::uint64_t bytes = array.dtype.size;
  for (std::uint64_t& size : array.shape) {
    for (int i = 0; i < 4; ++i) size = size << 8 | static_cast<unsigned char>(file[at++]);
    if (__builtin_mul_overflow(bytes, size, &bytes)) throw std::runtime_error{"the sizes in its header are impossible"};
  }
  if (file.size() - at != bytes) {
    throw std::runtime_error{"its header announces " + to_string(bytes) + " bytes of data, but " +
                             to_string(file.size() - at) + " follow"};
  }
  array.data = file.substr(at);
  dc::npy::swap_bytes(array.dtype, array.data.data(), bytes / array.dtype.size);
  return array;
}

template <class To, class From>
std::vector<To> converted(const std::string& data) {
  std::vector<To> numbers(data.size() / sizeof(From));
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    From number;
    std::memcpy(&number, data.data() + i * sizeof(From), sizeof(From));
    numbers[i] = static_cast<To>(number);
  }
  return numbers;
}

template <class To>
std::vector<To> numbers_of(const Array& array) {
  switch (dc::npy::scalar_of(array.dtype)) {
    using enum dc::Scalar;
    case Bool:
    case UInt8: return converted<To, std::uint8_t>(array.data);
    case UInt16: return converted<To, std::uint16_t>(array.data);
    case UInt32: return converted<To, std::uint32_t>(array.data);
    case UInt64: return converted<To, std::uint64_t>(array.data);
    case Int8: return converted<To, std::int8_t>(array.data);
    case Int16: return converted<To, std::int16_t>(array.data);
    case Int32: return converted<To, std::int32_t>(array.data);
    case Int64: return converted<To, std::int64_t>(array.data);
    case Float16: return converted<To, dc::half>(array.data);
    case Float32: return converted<To, float>(array.data);
    case Float64: return converted<To, double>(array.data);
    default: throw std::runtime_error{"it holds " + dc::npy::name_of(array.dtype) + ", and not real numbers"};
  }
}

/// Returns what `use(numbers, width)` does.
template <class Number, class Use>
auto read_rows(const std::string& path, Use use) try {
  std::string file = read_unzipped(path);
  const Array array = file.starts_with("\x93NUMPY") ? dc::npy::read_array(std::move(file)) : read_idx(file);
  std::vector<Number> numbers = numbers_of<Number>(array);
  if (array.shape.empty() || numbers.empty()) throw std::runtime_error{"it has no rows"};
  const std::size_t width = numbers.size() / array.shape.front();
  const auto bad = std::ranges::find_if_not(numbers, [](Number each) { return std::isfinite(each); });
  if (bad != numbers.end()) {
    throw std::runtime_error{"row " + to_string((bad - numbers.begin()) / width) +
                             ", counting from 0, holds NaN, or a number too large for float32; mend or drop it"};
  }
  return use(std::move(numbers), width);
} catch (const std::runtime_error& error) {
  throw std::runtime_error{"cannot read '" + path + "': " + error.what()};
}

std::vector<std::int64_t> labels_of(const std::vector<double>& numbers, std::size_t width) {
  std::vector<std::int64_t> labels(numbers.size() / width);
  for (std::size_t row = 0; row < labels.size(); ++row) {
    const auto own = std::span{numbers}.subspan(row * width, width);
    if (width == 1 && own[0] == std::trunc(own[0]) && std::abs(own[0]) < 0x1p53) {
      labels[row] = static_cast<std::int64_t>(own[0]);
    } else if (std::ranges::count(own, 1) == 1 && std::ranges::count(own, 0) == std::ssize(own) - 1) {
      labels[row] = std::ranges::find(own, 1) - own.begin();
    } else {
      throw std::runtime_error{
          "row " + to_string(row) + ", counting from 0, is no label: " +
          (width == 1 ? "it is not a whole number below 2^53"
                      : "it has " + to_string(width) + " numbers, and is not one-hot; the features come first")};
    }
  }
  return labels;
}

}  // namespace

DataSet read_data_set(const std::string& features_path, const std::string& labels_path) {
  DataSet data = read_rows<float>(features_path, [](std::vector<float> values, std::size_t width) {
    return DataSet{width, std::move(values), {}};
  });
  data.labels = read_rows<double>(labels_path, labels_of);
  if (data.values.size() != data.rows() * data.width) {
    throw std::runtime_error{"'" + features_path + "' has " + to_string(data.values.size() / data.width) +
                             " rows, but '" + labels_path + "' has " + to_string(data.rows()) + " labels"};
  }
  return data;
}
