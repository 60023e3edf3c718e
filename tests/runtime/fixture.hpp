/// What the runtime's tests share.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <string>
#include <vector>

#include "kernel_types.hpp"
#include "kernels.dc.hpp"
#include "support/device_test.hpp"

namespace dc::test {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

/// `first`, `first + 1`, ...
inline std::vector<int> counting(std::size_t count, int first = 0) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// Matches a function that throws `Exception` with all these parts in its message.
template <class Exception = ArgumentError, class... Parts>
auto refuses(const Parts&... parts) {
  return ThrowsMessage<Exception>(AllOf(HasSubstr(parts)...));
}

/// The exception that `action` throws.
template <class Exception, class Action>
Exception caught(Action action) {
  try {
    action();
  } catch (const Exception& exception) {
    return exception;
  }
  throw std::logic_error{"the expected exception was not thrown"};
}

/// A new folder, removed with this object.
class Folder {
 public:
  Folder() : path_(std::filesystem::temp_directory_path() / "dotcompute-test-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error{"cannot make " + path_};
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }

  /// Returns the path of the new file, which is executable.
  std::string write(const std::string& name, const std::string& text) const {
    std::string file = path_ + "/" + name;
    std::ofstream{file} << text;
    std::filesystem::permissions(file, std::filesystem::perms::owner_all);
    return file;
  }

 private:
  std::string path_;
};

}  // namespace dc::test
