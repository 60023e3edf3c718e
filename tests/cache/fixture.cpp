#include "fixture.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <iterator>

Picky picky;

namespace dc::test {

std::string source(const std::string& expression, const std::string& preamble) {
  return "#include <dotcompute/kernel.hpp>\n" + preamble +
         "\nDC_KERNEL void answer(dc::Context, dc::Span<int> out) { out[0] = " + expression + "; }\n";
}

int answer(const Runtime& runtime, const Module& module, std::string_view device) {
  std::vector<int> out{-1};
  runtime.device(device).queue().launch(module.kernel("answer"), Grid{1}, out);
  return out[0];
}

int answer(const Runtime& runtime, const std::string& text, const CompileOptions& options) {
  return answer(runtime, runtime.compile(text, options));
}

std::string contents(const fs::path& file) {
  std::ifstream stream{file, std::ios::binary};
  return {std::istreambuf_iterator<char>{stream}, {}};
}

pid_t in_child(const std::function<bool()>& work) {
  const pid_t child = fork();
  if (child < 0) throw std::runtime_error{"cannot fork"};
  if (child != 0) return child;
  alarm(240);
  try {
    _exit(work() ? 0 : 1);
  } catch (...) {
    _exit(2);
  }
}

int status_of(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

CacheTest::CacheTest() {
  picky = {};
  settings.check = false;
  settings.cache.directory = folder.path() / "cache";
  settings.plugin_paths = {installation() / "lib/dotcompute/cache-plugins"};
  install_compiler();
}

bool CacheTest::is_on_disk(const std::string& text, const CompileOptions& options) const {
  const Runtime runtime = fresh();
  runtime.compile(text, options);
  return runtime.cache_statistics().disk_hits == 1;
}

std::vector<fs::path> CacheTest::entries() const {
  std::vector<fs::path> found;
  std::error_code absent;
  for (const fs::path& file : fs::directory_iterator{cache(), absent}) {
    if (file.extension() == ".dcentry") found.push_back(file);
  }
  return found;
}

std::vector<pid_t> CacheTest::workers() const {
  std::ifstream stream{folder.path() / "workers"};
  return {std::istream_iterator<pid_t>{stream}, {}};
}

void CacheTest::install_compiler(const std::string& commands) {
  settings.compiler =
      folder.write("compiler", "#!/bin/sh\necho $$ >> '" + (folder.path() / "workers").string() + "'\n" + commands +
                                   "\nexec '" + (installation() / "bin/dotcompute-compiler").string() + "' \"$@\"\n");
}

void CacheTest::record_log() {
  settings.log_levels = {{LogComponent::Cache, LogLevel::Debug}, {LogComponent::Compiler, LogLevel::Debug}};
  settings.log_sink = [this](const LogRecord& record) {
    log += std::string{to_string(record.component)} + ": " + std::string{record.message} + "\n";
  };
}

}  // namespace dc::test
