#pragma once

#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace dc::bundle {

/// Owns an open file, or nothing if its number is negative.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }

  /// The first `size` bytes, or fewer if the file ends before. Nothing after an error.
  std::optional<std::string> read(std::uint64_t size) const {
    std::string bytes(size, '\0');
    for (std::uint64_t done = 0; done < bytes.size();) {
      const ssize_t count = pread(number_, bytes.data() + done, bytes.size() - done, static_cast<off_t>(done));
      if (count < 0 && errno != EINTR) return std::nullopt;
      if (count == 0) bytes.resize(done);
      if (count > 0) done += count;
    }
    return bytes;
  }

  /// From the file's start. Sets `errno` if it fails.
  bool write(std::string_view bytes) const {
    for (std::uint64_t done = 0; done < bytes.size();) {
      const ssize_t count = pwrite(number_, bytes.data() + done, bytes.size() - done, static_cast<off_t>(done));
      if (count == 0 || (count < 0 && errno != EINTR)) return false;
      if (count > 0) done += count;
    }
    return true;
  }

 private:
  int number_;
};

}  // namespace dc::bundle
