#include "cpu/module.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <string>
#include <system_error>

#include "common/status.hpp"

namespace dc::cpu {
namespace {

using backend::Failure;

constexpr int kMostOpenFiles = 64;
std::atomic<int> open_files = 0;

int file_holding(std::string_view code) {
  const auto failure = [](int error) {
    return Failure{"cannot put the code in a memory file: " + std::generic_category().message(error)};
  };
  const int file = memfd_create("dotcompute-kernels", MFD_CLOEXEC);
  if (file < 0) throw failure(errno);
  while (!code.empty()) {
    const ssize_t written = write(file, code.data(), code.size());
    if (written >= 0) {
      code.remove_prefix(written);
    } else if (const int error = errno; error != EINTR) {
      close(file);
      throw failure(error);
    }
  }
  return file;
}

/// The loader knows a library by its path, and descriptors are reused, so "/proc/self/fd/5" could give an earlier
/// module. Spelling a serial number into the path with "./" and "/" makes each one new. It names the process by number
/// because to a debugger "self" is the debugger.
std::string unused_path(int file) {
  static std::atomic<std::uint64_t> serial = 0;
  char process[32] = "self";
  if (const ssize_t length = readlink("/proc/self", process, sizeof process - 1); length > 0) process[length] = '\0';
  std::string path = std::string{"/proc/"} + process + "/fd/";
  for (std::uint64_t bits = ++serial; bits != 0; bits >>= 1) path += (bits & 1) != 0 ? "./" : "/";
  return path + std::to_string(file);
}

}  // namespace

Module::Module(std::string_view code) {
  const int file = file_holding(code);
  // Another copy of this code in the process, or the application, may have used the same spelling.
  std::string path = unused_path(file);
  while (void* earlier = dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD)) {
    dlclose(earlier);
    path = unused_path(file);
  }
  library_ = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library_ != nullptr && open_files < kMostOpenFiles) {
    ++open_files;
    file_ = file;
    return;
  }
  close(file);
  if (library_ == nullptr) throw Failure{dlerror(), DC_BAD_CODE};
}

Module::~Module() {
  dlclose(library_);
  if (file_ >= 0) {
    close(file_);
    --open_files;
  }
}

dc_cpu_entry Module::entry(const char* symbol) const {
  void* address = dlsym(library_, symbol);
  if (address == nullptr) throw Failure{std::string{"the code has no symbol '"} + symbol + "'", DC_BAD_CODE};
  return reinterpret_cast<dc_cpu_entry>(address);
}

}  // namespace dc::cpu
