#include "cuda/driver.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <mutex>
#include <string>

#include "common/status.hpp"

namespace dc::cuda {

Driver driver;

namespace {

using backend::Failure;

template <class Pointer>
void find(void* library, const char* name, Pointer& function) {
  function = reinterpret_cast<Pointer>(dlsym(library, name));
  if (function == nullptr) {
    throw Failure{std::string{"libcuda.so.1 has no "} + name + "; the NVIDIA driver is damaged or older than CUDA 11"};
  }
}

}  // namespace

void start_driver() {
  // Asked before the lock, which a thread of the parent may have held.
  static std::atomic<pid_t> owner = 0;
  if (owner != 0 && owner != getpid()) {
    throw Failure{"CUDA cannot be used in a child that was forked after its parent had started CUDA"};
  }
  static std::mutex mutex;
  static bool started = false;
  const std::lock_guard lock{mutex};
  if (started) return;

  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw Failure{std::string{"cannot load the NVIDIA driver: "} + dlerror()};
#define DC_FIND(name, ...) find(library, #name, driver.name);
  DC_CUDA_FUNCTIONS(DC_FIND)
#undef DC_FIND
  owner = getpid();
  check(driver.cuInit(0), "cuInit");
  started = true;
}

void fail(Result result, const char* call) {
  const char* name = nullptr;
  const char* meaning = nullptr;
  driver.cuGetErrorName(result, &name);
  driver.cuGetErrorString(result, &meaning);
  throw Failure{std::string{call} + " failed with " + (name != nullptr ? name : "error " + std::to_string(result)) +
                    (meaning != nullptr ? std::string{" ("} + meaning + ")" : ""),
                result == kOutOfMemory ? DC_OUT_OF_MEMORY : DC_FAILED};
}

}  // namespace dc::cuda
