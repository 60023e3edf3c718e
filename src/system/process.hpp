/// This process, its threads, and the processes that it starts.
#pragma once

#include <spawn.h>
#include <sys/types.h>

#include <cstddef>
#include <cstdint>

namespace dc::system {

/// The list of "NAME=value", which a null pointer ends. May itself be null.
char** environment();
/// As `getenv`, but null in a process that has more rights than the user who set the variable.
const char* trusted_variable(const char* name);

/// What a process holds in memory apart from mapped files. Zero if the system does not say.
std::uint64_t resident_bytes(pid_t process);

/// Call it after all other actions: the child then keeps only the descriptors up to `last`, each of which those actions
/// must have set. Returns flags that `posix_spawnattr_setflags` must be given too.
int close_descriptors_above(int last, posix_spawn_file_actions_t& actions);

/// Without its folder.
const char* program_name();

bool is_main_thread();

/// For debuggers and profilers.
void name_this_thread(const char* name);

struct Stack {
  std::uintptr_t low = 0;
  std::size_t size = 0;  ///< Zero if the system does not say.
};

Stack this_threads_stack();

}  // namespace dc::system
