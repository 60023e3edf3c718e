#include <dotcompute/profiler.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <iostream>
#include <system_error>

#include "cli/child.hpp"
#include "cli/commands.hpp"
#include "cli/errors.hpp"
#include "cli/files.hpp"
#include "cli/json.hpp"
#include "telemetry/tools/request.hpp"
#include "telemetry/trace_frame.hpp"

namespace dc::cli {
namespace {

namespace fs = std::filesystem;
using detail::text;
using detail::telemetry::kTraceEnd;
using detail::telemetry::kTraceStart;
using detail::telemetry::ProfileRequest;

/// Where the program's processes leave their profiles.
class ProfileFolder {
 public:
  ProfileFolder() {
    const char* base = std::getenv("TMPDIR");
    const fs::path parent = fs::absolute(base != nullptr && *base != '\0' ? base : "/tmp");
    path_ = parent / "dotcompute-profile-XXXXXX";
    if (mkdtemp(path_.data()) == nullptr) {
      throw std::system_error{errno, std::generic_category(), "cannot make a folder in '" + parent.string() + "'"};
    }
  }
  ProfileFolder(const ProfileFolder&) = delete;
  ProfileFolder& operator=(const ProfileFolder&) = delete;
  ~ProfileFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }

  /// Such files without their extensions, in the order in which the processes started.
  std::vector<std::string> having(std::string_view extension) const {
    std::vector<std::string> stems;
    for (const fs::directory_entry& file : fs::directory_iterator{path_}) {
      if (file.path().extension() == extension) stems.push_back(fs::path{file}.replace_extension());
    }
    std::ranges::sort(stems);
    return stems;
  }

 private:
  std::string path_;
};

bool is_final(const std::string& stem) { return fs::exists(stem + ".ended"); }
std::string process_of(const std::string& stem) { return stem.substr(stem.rfind('-') + 1); }

std::string joined_tables(const std::vector<std::string>& stems) {
  std::string all;
  for (const std::string& stem : stems) {
    const bool has_ended = is_final(stem);
    all += text(all.empty() ? "" : "\n", stems.size() > 1 ? text("Process ", process_of(stem), "\n") : "",
                read_file(stem + ".report"),
                has_ended ? "" : "\nThis process did not reach its exit, so its last moments are missing.\n");
  }
  return all;
}

std::string joined_json(const std::vector<std::string>& stems, int status) {
  Json all = {{"version", 1}, {"profiles", Json::array()}};
  all[WIFEXITED(status) ? "exit_status" : "signal"] = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
  for (const std::string& stem : stems) {
    const bool has_ended = is_final(stem);
    Json& own = all["profiles"].emplace_back(Json::parse(read_file(stem + ".report")));
    own["process"] = std::stoll(process_of(stem));
    own["is_complete"] = has_ended;
  }
  return all.dump(2) + '\n';
}

std::string joined_traces(const std::vector<std::string>& stems) {
  std::string all{kTraceStart};
  for (const std::string& stem : stems) {
    if (!fs::exists(stem + ".trace")) continue;  // It ended between its first two files.
    const std::string own = read_file(stem + ".trace");
    if (all.size() != kTraceStart.size()) all += ",\n";
    all.append(own, kTraceStart.size(), own.size() - kTraceStart.size() - kTraceEnd.size());
  }
  return all += kTraceEnd;
}

/// Empty if it has succeeded.
std::string failure_of(const std::string& program, int status) {
  if (WIFSIGNALED(status)) {
    return text("'", program, "' was ended by signal ", WTERMSIG(status), " (", strsignal(WTERMSIG(status)), ")");
  }
  return WEXITSTATUS(status) == 0 ? "" : text("'", program, "' exited with status ", WEXITSTATUS(status));
}

/// Opens it before the program runs, so that a wrong path wastes no run.
void open_output(std::optional<OutputFile>& file, const std::optional<std::string>& name,
                 const ProfileCommand& command) {
  if (!name) return;
  file.emplace(*name);
  for (const std::string& word : command.program) {
    if (file->would_replace(word))
      throw UsageError{text("'", *name, "' would replace '", word, "', which the program uses")};
  }
}

}  // namespace

void profile(const ProfileCommand& command) {
  std::optional<OutputFile> report;
  std::optional<OutputFile> trace;
  open_output(report, !command.output && command.json ? "-" : command.output, command);
  open_output(trace, command.trace, command);
  if (report && trace && report->clashes_with(*trace)) {
    throw UsageError{"the report and the trace would go to the same place; give each its own, with -o and --trace"};
  }

  const ProfileFolder folder;
  const std::size_t capacity =
      command.trace_capacity != 0 ? command.trace_capacity : ProfilerOptions{}.timeline_capacity;
  const ProfileRequest request{command.json, trace ? capacity : 0,
                               std::chrono::nanoseconds{Activity::Clock::now().time_since_epoch()}.count(),
                               folder.path()};
  const bool needs_output = (report && report->is_standard_output()) || (trace && trace->is_standard_output());
  const int status = run_child(command.program, {text(ProfileRequest::kVariable, "=", request.value()), needs_output});

  const std::string failure = failure_of(command.program.front(), status);
  const std::vector<std::string> stems = folder.having(".report");
  if (stems.empty()) {
    throw std::runtime_error{
        text(failure, failure.empty() ? "" : ", and ", "there is no profile: no process of '", command.program.front(),
             folder.having(".started").empty()
                 ? "' allocated, compiled or launched anything through libdotcompute"
                 : "' that used libdotcompute reached its exit, or lived long enough to write one")};
  }
  const std::string figures = command.json ? joined_json(stems, status) : joined_tables(stems);
  if (report) {
    report->write(figures);
    report->commit();
  } else {
    std::cerr << '\n' << figures;
  }
  if (trace) {
    trace->write(joined_traces(stems));
    trace->commit();
  }
  if (!failure.empty()) throw std::runtime_error{failure};
}

}  // namespace dc::cli
