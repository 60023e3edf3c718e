#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace dc::cli {

/// Reads a file or a pipe to its end. Throws `std::runtime_error`.
std::string read_file(const std::string& path);

/// Whether a file is meant to be a kernel bundle rather than source.
bool is_bundle(std::string_view path, std::string_view contents);

/// A destination that keeps its old contents until `commit`. A file is replaced by renaming a finished copy over it;
/// a symbolic link is followed; a device, a pipe or an open descriptor such as /dev/stdout is written in place.
class OutputFile {
 public:
  /// "-" is the standard output. Throws if the destination cannot be written, and changes nothing.
  explicit OutputFile(std::string name);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  bool is_standard_output() const;
  bool is_file() const { return is_file_; }
  bool would_replace(const std::string& path) const;
  /// Whether writing to the one would spoil the other. /dev/null clashes with nothing.
  bool clashes_with(const OutputFile& other) const;

  /// Does all that is likely to fail: a file's copy is written, and anything else gets its bytes now.
  void write(std::string_view bytes);
  void commit();

 private:
  void follow_links();
  void check(bool succeeded) const;

  std::string name_;
  std::filesystem::path target_;
  int descriptor_ = -1;  ///< Where the name stands for one that this process has open.
  bool is_file_ = false;
  std::string copy_;
};

}  // namespace dc::cli
