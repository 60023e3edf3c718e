#pragma once

#include <filesystem>
#include <string>
#include <vector>

struct Job {
  std::filesystem::path input;
  std::filesystem::path output;
};

struct Jobs {
  std::vector<Job> all;
  std::vector<std::string> passed_over{};  ///< What a folder holds beside pictures and hidden files.
  std::filesystem::path folder{};          ///< Of the results, unless OUT is a file. It may not exist yet.
};

/// For a picture, or for those in a folder. Throws `std::invalid_argument` if the two
/// do not go together, or if a result would replace an input; else `std::runtime_error`.
Jobs list_jobs(const std::filesystem::path& input, const std::filesystem::path& output);
