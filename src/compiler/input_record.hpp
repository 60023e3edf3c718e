#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "bundle/inputs.hpp"

namespace dc::compiler {

/// Collects what the compiler learns from outside a request, so that the runtime can tell how long the answer holds.
/// Whatever reads a file or a variable reports it to `current()`.
class InputRecord {
 public:
  /// It is the current one for as long as it lives.
  InputRecord();
  InputRecord(const InputRecord&) = delete;
  InputRecord& operator=(const InputRecord&) = delete;
  ~InputRecord();

  /// The thread's newest, or null.
  static InputRecord* current();

  /// What is found or missed under it from now on belongs to the toolchain.
  void add_system_folder(std::string path);

  /// `before` was taken ahead of reading `contents`.
  void saw(const std::string& path, bundle::Stamp before, bundle::Digest contents);
  void missed(const std::string& path);
  /// A part of the toolchain that is too large to read, and is known by its stamp.
  void used_tool(const std::string& path);
  void read_variable(const char* name);
  void used_time_or_stream() { inputs_.repeatable = false; }
  /// For a result that was kept from earlier work.
  void add(const bundle::Inputs& earlier);

  bundle::Inputs finish() const;

 private:
  bool is_system(const std::string& path) const;

  InputRecord* outer_;
  bundle::Inputs inputs_;
  std::vector<std::string> system_folders_;
  /// A file that changes between two reads is here twice, and then no later state fits both.
  std::map<std::pair<std::string, bundle::Digest>, bundle::Dependency> seen_;
  std::map<std::string, bundle::Dependency> searched_folders_;
};

/// The executable and its libraries, as they were at the first call.
const bundle::Inputs& own_code();

}  // namespace dc::compiler
