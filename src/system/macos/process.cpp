#include "system/process.hpp"

#include <crt_externs.h>
#include <libproc.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdlib>

namespace dc::system {

// Only programs can refer to `environ`.
char** environment() { return *_NSGetEnviron(); }

const char* trusted_variable(const char* name) { return issetugid() == 0 ? std::getenv(name) : nullptr; }

std::uint64_t resident_bytes(pid_t process) {
  rusage_info_v0 usage{};
  const bool is_known = proc_pid_rusage(process, RUSAGE_INFO_V0, reinterpret_cast<rusage_info_t*>(&usage)) == 0;
  return is_known ? usage.ri_phys_footprint : 0;
}

int close_descriptors_above(int /*last*/, posix_spawn_file_actions_t& /*actions*/) {
  return POSIX_SPAWN_CLOEXEC_DEFAULT;
}

const char* program_name() { return getprogname(); }

bool is_main_thread() { return pthread_main_np() == 1; }

void name_this_thread(const char* name) { pthread_setname_np(name); }

Stack this_threads_stack() {
  const std::size_t size = pthread_get_stacksize_np(pthread_self());
  const auto high = reinterpret_cast<std::uintptr_t>(pthread_get_stackaddr_np(pthread_self()));
  return {high - size, size};
}

}  // namespace dc::system
