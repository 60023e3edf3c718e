#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace dc::test {

/// Runs a program from `PATH`, with no shell between. Returns whether it exited with status 0.
bool succeeds(std::vector<std::string> words);

/// Whether `check` returns true in a forked child. A child that hangs is ended by its alarm.
bool holds_in_child(const std::function<bool()>& check);

/// A new, empty folder that goes with this object.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }
  /// Returns the path of the file, which is executable.
  std::string write(const std::string& name, std::string_view bytes) const;

 private:
  std::filesystem::path path_;
};

}  // namespace dc::test
