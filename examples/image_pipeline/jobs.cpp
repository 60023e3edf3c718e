#include "jobs.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <stdexcept>

namespace {

namespace fs = std::filesystem;

std::string lower_case(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

bool is_named_as_picture(const fs::path& path) {
  return std::set<std::string>{".jpg", ".jpeg", ".jpe", ".jfif", ".png"}.contains(lower_case(path.extension()));
}

/// Pictures such as a.jpg and a.png keep their extensions, so that neither's result replaces the other's.
void name_outputs(std::vector<Job>& jobs, const fs::path& folder) {
  std::map<std::string, int> stems;
  for (const Job& job : jobs) ++stems[lower_case(job.input.stem())];
  std::set<std::string> taken;
  for (Job& job : jobs) {
    std::string name = stems[lower_case(job.input.stem())] > 1 ? job.input.filename() : job.input.stem();
    while (!taken.insert(lower_case(name)).second) name += '_';
    job.output = folder / (name + ".png");
  }
}

Jobs list_folder(const fs::path& input) {
  Jobs jobs;
  for (const fs::path& path : std::set<fs::path>{fs::directory_iterator{input}, fs::directory_iterator{}}) {
    if (path.filename().string().starts_with('.')) continue;
    std::error_code unreadable;  // Such a file is reported when its turn comes.
    if (is_named_as_picture(path) && !is_directory(path, unreadable)) {
      jobs.all.push_back({path, {}});
    } else {
      jobs.passed_over.push_back(path.filename());
    }
  }
  if (jobs.all.empty()) throw std::runtime_error{"'" + input.string() + "' holds no .jpg, .jpeg or .png file"};
  return jobs;
}

void check_inputs_survive(const std::vector<Job>& jobs) {
  std::error_code absent;
  std::set<fs::path> inputs;
  for (const Job& job : jobs) inputs.insert(fs::canonical(job.input, absent));
  for (const Job& job : jobs) {
    const fs::path target = fs::canonical(job.output, absent);
    if (absent || !inputs.contains(target)) continue;
    throw std::invalid_argument{"a result would replace the input '" + job.output.string() + "'; choose another OUT"};
  }
}

}  // namespace

Jobs list_jobs(const fs::path& input, const fs::path& output) try {
  if (!exists(input)) throw fs::filesystem_error{"", input, std::make_error_code(std::errc::no_such_file_or_directory)};
  const bool is_folder = is_directory(input);
  const bool goes_to_folder = is_folder || is_directory(output) || !output.has_filename();
  Jobs jobs = is_folder ? list_folder(input) : Jobs{{{input, output}}};
  if (goes_to_folder) {
    if (exists(output) ? !is_directory(output) : is_named_as_picture(output)) {
      throw std::invalid_argument{"IN is a folder, so OUT must be one too, and '" + output.string() +
                                  "' is a file's name"};
    }
    if (is_folder && exists(output) && equivalent(input, output)) {
      throw std::invalid_argument{"OUT is the folder IN, where the results would pass for inputs; choose another"};
    }
    name_outputs(jobs.all, output);
  } else if (output.has_extension() && lower_case(output.extension()) != ".png") {
    throw std::invalid_argument{"the result is a PNG, so its name must end in .png"};
  }
  check_inputs_survive(jobs.all);
  if (goes_to_folder) jobs.folder = output;
  return jobs;
} catch (const fs::filesystem_error& error) {
  throw std::runtime_error{"cannot use '" + error.path1().string() + "': " + error.code().message()};
}
