#include "cli/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstdio>
#include <memory>
#include <system_error>

namespace dc::cli {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxLinks = 40;

using Stream = std::unique_ptr<std::FILE, decltype([](std::FILE* file) { std::fclose(file); })>;

/// The permissions of the file at `path`, or those of a new one.
mode_t permissions_for(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) == 0) return status.st_mode & 0777;
  const mode_t mask = umask(0);
  umask(mask);
  return 0666 & ~mask;
}

}  // namespace

std::string read_file(const std::string& path) {
  const Stream file{std::fopen(path.c_str(), "rb")};
  std::string bytes;
  if (file) {
    struct stat status{};
    if (fstat(fileno(file.get()), &status) == 0 && S_ISREG(status.st_mode)) bytes.reserve(status.st_size);
    char chunk[1 << 16];
    while (const std::size_t size = std::fread(chunk, 1, sizeof chunk, file.get())) bytes.append(chunk, size);
  }
  if (!file || std::ferror(file.get()) != 0) {
    throw std::system_error{errno, std::generic_category(), "cannot read '" + path + "'"};
  }
  return bytes;
}

bool is_bundle(std::string_view path, std::string_view contents) {
  return path.ends_with(".dcb") || contents.starts_with("DCBUNDLE");
}

OutputFile::OutputFile(std::string name) : name_(std::move(name)) {
  if (name_ == "-") {
    descriptor_ = STDOUT_FILENO;
  } else {
    follow_links();
  }
  if (descriptor_ >= 0) {
    check(fcntl(descriptor_, F_GETFL) != -1);
    return;
  }
  struct stat status{};
  const bool exists = stat(target_.c_str(), &status) == 0;
  check(exists || errno == ENOENT);
  errno = EISDIR;
  check(!S_ISDIR(status.st_mode));
  is_file_ = !exists || S_ISREG(status.st_mode);
  check(!exists || access(target_.c_str(), W_OK) == 0);
  check(!is_file_ || access(target_.parent_path().c_str(), W_OK | X_OK) == 0);
}

OutputFile::~OutputFile() {
  if (!copy_.empty()) unlink(copy_.c_str());
}

// One link at a time, because the last may dangle, and because /dev/stdout must stop at the descriptor: the file
// behind it is the shell's to manage.
void OutputFile::follow_links() {
  std::error_code error;
  const fs::path descriptors = fs::canonical("/dev/fd", error);
  target_ = name_;
  for (int links = 0; links < kMaxLinks; ++links) {
    const fs::path folder = fs::canonical(target_.has_parent_path() ? target_.parent_path() : ".", error);
    errno = error.value();
    check(!error);
    const std::string leaf = target_.filename();
    target_ = folder / leaf;
    if (folder == descriptors) std::from_chars(leaf.data(), leaf.data() + leaf.size(), descriptor_);
    if (descriptor_ >= 0 || !fs::is_symlink(target_, error)) return;
    target_ = folder / fs::read_symlink(target_);
  }
}

void OutputFile::check(bool succeeded) const {
  if (!succeeded) throw std::system_error{errno, std::generic_category(), "cannot write '" + name_ + "'"};
}

bool OutputFile::is_standard_output() const { return descriptor_ == STDOUT_FILENO; }

bool OutputFile::would_replace(const std::string& path) const {
  std::error_code error;
  return is_file_ && fs::equivalent(target_, path, error);
}

bool OutputFile::clashes_with(const OutputFile& other) const {
  if (descriptor_ >= 0) return descriptor_ == other.descriptor_;
  return target_ == other.target_ && target_ != "/dev/null";
}

void OutputFile::write(std::string_view bytes) {
  int descriptor = -1;
  if (is_file_) {
    std::string pattern = target_.parent_path() / ".dotcompute-XXXXXX";
    descriptor = mkstemp(pattern.data());
    if (descriptor >= 0) copy_ = std::move(pattern);
  } else {
    descriptor = descriptor_ >= 0 ? dup(descriptor_) : open(target_.c_str(), O_WRONLY);
  }
  check(descriptor >= 0);
  const Stream file{fdopen(descriptor, "wb")};
  check(file && std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size() && std::fflush(file.get()) == 0);
  if (!is_file_) return;
  fchmod(descriptor, permissions_for(target_));  // Some file systems have no permissions.
  check(fsync(descriptor) == 0);
}

void OutputFile::commit() {
  if (copy_.empty()) return;
  check(std::rename(copy_.c_str(), target_.c_str()) == 0);
  copy_.clear();
}

}  // namespace dc::cli
