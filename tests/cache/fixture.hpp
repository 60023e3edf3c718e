/// What the cache's tests share.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "picky_plugin.hpp"
#include "support/device_test.hpp"
#include "support/process.hpp"

namespace dc::test {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

template <class Exception = ArgumentError, class... Parts>
auto refuses(const Parts&... parts) {
  return ::testing::ThrowsMessage<Exception>(::testing::AllOf(HasSubstr(parts)...));
}

/// A file with one kernel, `answer`, that stores the value of an expression.
std::string source(const std::string& expression, const std::string& preamble = "");
/// What that kernel stores.
int answer(const Runtime& runtime, const Module& module, std::string_view device = "cpu");
int answer(const Runtime& runtime, const std::string& text, const CompileOptions& options = {});

std::string contents(const fs::path& file);

/// Runs `work` in a forked child, which exits with 0 if that returns true. A child that hangs is ended by its alarm.
pid_t in_child(const std::function<bool()>& work);
/// Waits for it.
int status_of(pid_t child);

/// Each test has an empty cache, and a compiler that notes when it is started.
class CacheTest : public ::testing::Test {
 protected:
  CacheTest();

  /// As a new process would have.
  Runtime fresh() const { return Runtime{settings}; }
  /// Whether a fresh runtime gets the module without compiling.
  bool is_on_disk(const std::string& text, const CompileOptions& options = {}) const;
  fs::path cache() const { return settings.cache.directory; }
  std::vector<fs::path> entries() const;
  /// The process ids of the compilers so far.
  std::vector<pid_t> workers() const;
  /// `commands` run before the real compiler.
  void install_compiler(const std::string& commands = "");
  /// From now on `log` gets the messages of the cache and the compiler.
  void record_log();

  const TemporaryFolder folder;
  Options settings = options();
  std::string log;
};

}  // namespace dc::test
