#pragma once

#include <string>

/// The contents of a file, gzipped or not. Throws `std::runtime_error`, without the path.
std::string read_unzipped(const std::string& path);
