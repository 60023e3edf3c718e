#pragma once

#include <cstddef>
#include <memory>

namespace bench {

/// Four-byte values in host memory, zeros at first. Copies refer to the same values. They lie as DotCompute's buffers
/// do, aligned, on huge pages and staggered, so that a peer that works in them is at no disadvantage.
class Array {
 public:
  explicit Array(std::size_t size);

  /// The same values in memory of their own.
  Array clone() const;
  void clear() const;

  std::size_t size() const { return size_; }
  std::size_t size_bytes() const { return 4 * size_; }
  void* data() const { return memory_.get(); }
  float* floats() const { return static_cast<float*>(data()); }
  int* ints() const { return static_cast<int*>(data()); }

 private:
  std::size_t size_;
  std::shared_ptr<void> memory_;
};

}  // namespace bench
