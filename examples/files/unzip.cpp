#include "unzip.hpp"

#include <zlib.h>

#include <cerrno>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <vector>

std::string read_unzipped(const std::string& path) {
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file{gzopen(path.c_str(), "rb"), &gzclose};
  if (!file) throw std::runtime_error{std::strerror(errno)};
  std::string bytes;
  std::vector<char> chunk(1 << 16);
  for (int count = 0; (count = gzread(file.get(), chunk.data(), chunk.size())) > 0;) bytes.append(chunk.data(), count);
  int status = Z_OK;
  gzerror(file.get(), &status);
  if (status == Z_OK) return bytes;
  throw std::runtime_error{status == Z_ERRNO ? std::strerror(errno) : "its compressed data is damaged or cut short"};
}
