#include "figures/program.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <system_error>

#include "figures/figure.hpp"

namespace bench {
namespace {

int measure(const Row& row) {
  try {
    row.measure();
  } catch (const Absent& absent) {
    print_note(row.name, std::string{"NOT MEASURED: "} + absent.what());
  } catch (const std::exception& error) {
    print_note(row.name, std::string{"FAILED: "} + error.what());
    return 1;
  }
  return 0;
}

/// In a child, so that a crash, a hang or a lost device costs one row, and no row meets another's threads or caches.
bool run(const Row& row, unsigned limit) {
  std::string folder = std::filesystem::temp_directory_path() / "dotcompute-bench-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) throw std::system_error{errno, std::generic_category(), folder};
  const pid_t child = fork();
  if (child == 0) {
    alarm(limit);
    setenv("DOTCOMPUTE_CACHE_DIR", (folder + "/ours").c_str(), 1);
    setenv("POCL_CACHE_DIR", (folder + "/pocl").c_str(), 1);
    setenv("CUDA_CACHE_PATH", (folder + "/cuda").c_str(), 1);
    _exit(measure(row));
  }
  int status = 0;
  const bool has_run = child > 0 && waitpid(child, &status, 0) == child;
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
  if (!has_run) print_note(row.name, "FAILED: cannot start a process");
  if (WIFSIGNALED(status)) {
    const int signal = WTERMSIG(status);
    print_note(row.name, std::string{"FAILED: "} + (signal == SIGALRM ? "out of time" : strsignal(signal)));
  }
  return has_run && status == 0;
}

}  // namespace

int run_program(int argc, char** argv, const std::string& purpose, const std::vector<Row>& rows,
                std::vector<std::string> groups, unsigned limit) noexcept try {
  std::ranges::transform(rows, std::back_inserter(groups), &Row::name);
  std::vector<std::string> filter;
  CLI::App app{purpose + " The exit status is 1 if a row fails; a miss is only printed."};
  app.add_option("--filter", filter, "The rows, or groups of rows, to run")
      ->delimiter(',')
      ->check(CLI::IsMember(groups));
  app.add_option("--limit", limit, "Seconds after which a row is stopped; 0 for never")->capture_default_str();
  CLI11_PARSE(app, argc, argv);

  print_heading();
  bool has_failed = false;
  for (const Row& row : rows) {
    const auto names_it = [&](const std::string& name) { return row.name.starts_with(name); };
    if (filter.empty() || std::ranges::any_of(filter, names_it)) has_failed |= !run(row, limit);
  }
  return has_failed ? 1 : 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
  return 1;
}

}  // namespace bench
