#include "runtime/fork_guard.hpp"

#include <dotcompute/error.hpp>

#include <pthread.h>

namespace dc::detail {

ForkGuard::ForkGuard() {
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++current_generation; });
}

void ForkGuard::refuse() {
  throw DeviceError{
      "a runtime, queue or buffer made before fork() cannot be used in the child process; make a new dc::Runtime "
      "there"};
}

}  // namespace dc::detail
