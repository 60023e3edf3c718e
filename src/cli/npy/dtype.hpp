#pragma once

#include <dotcompute/signature.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace dc::npy {

/// The type of an array's elements, as NumPy describes it.
struct Dtype {
  struct Member;

  std::string description;  ///< The header's `descr`: a Python literal in UTF-8.
  char kind = 'V';          ///< NumPy's letter. 'V' is raw bytes, or a record where there are members.
  std::uint64_t size = 0;
  bool foreign_order = false;  ///< Its bytes are not in this machine's order.
  std::vector<Member> members;
};

struct Dtype::Member {
  Dtype dtype;
  std::uint64_t offset = 0;
  std::uint64_t count = 1;
};

/// Throws `std::runtime_error`, for Python objects too.
Dtype parse_dtype(std::string_view description);

/// The dtype with the layout of a kernel's type. A struct whose fields are not known becomes raw bytes.
Dtype dtype_of(const Type& type);

/// `None` for a dtype that is not one of the machine types. Two raw bytes are `BFloat16`, which is how NumPy saves it.
Scalar scalar_of(const Dtype& dtype);

/// As NumPy users know it: "float32", "complex64", "records of 12 bytes".
std::string name_of(const Dtype& dtype);

/// Whether an array of `dtype`, read as `type`, puts a value of the right type in each field. Raw bytes suit anything.
bool has_layout_of(const Dtype& dtype, const Type& type);

/// Converts whole elements between the dtype's byte order and this machine's, in either direction.
void swap_bytes(const Dtype& dtype, char* elements, std::uint64_t count);

}  // namespace dc::npy
