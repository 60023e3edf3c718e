#include "system/process.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <string>

namespace dc::system {

char** environment() { return environ; }

const char* trusted_variable(const char* name) { return secure_getenv(name); }

std::uint64_t resident_bytes(pid_t process) {
  const int file = open(("/proc/" + std::to_string(process) + "/statm").c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  char numbers[128] = {};
  const ssize_t length = read(file, numbers, sizeof numbers - 1);
  close(file);
  if (length <= 0) return 0;
  char* next = numbers;
  std::strtoull(next, &next, 10);
  const std::uint64_t resident = std::strtoull(next, &next, 10);
  const std::uint64_t mapped = std::strtoull(next, &next, 10);
  return (resident - std::min(mapped, resident)) * sysconf(_SC_PAGESIZE);
}

int close_descriptors_above(int last, posix_spawn_file_actions_t& actions) {
  posix_spawn_file_actions_addclosefrom_np(&actions, last + 1);
  return 0;
}

const char* program_name() { return program_invocation_short_name; }

bool is_main_thread() { return gettid() == getpid(); }

void name_this_thread(const char* name) { pthread_setname_np(pthread_self(), name); }

Stack this_threads_stack() {
  Stack stack;
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return stack;
  void* low = nullptr;
  pthread_attr_getstack(&attributes, &low, &stack.size);
  pthread_attr_destroy(&attributes);
  stack.low = reinterpret_cast<std::uintptr_t>(low);
  return stack;
}

}  // namespace dc::system
