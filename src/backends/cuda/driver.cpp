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

void* library = nullptr;

}  // namespace

void* find_function(const char* name) {
  void* function = dlsym(library, name);
  if (function == nullptr) {
    throw Failure{std::string{"libcuda.so.1 has no "} + name + "; the NVIDIA driver is damaged or older than CUDA 11"};
  }
  return function;
}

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

  library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw Failure{std::string{"cannot load the NVIDIA driver: "} + dlerror()};
#define DC_FIND(name, ...) driver.name = reinterpret_cast<decltype(driver.name)>(find_function(#name));
  DC_CUDA_FUNCTIONS(DC_FIND)
#undef DC_FIND
#define DC_TRY(name) driver.name = reinterpret_cast<decltype(driver.name)>(dlsym(library, #name))
  DC_TRY(cuFuncGetParamInfo);
  DC_TRY(cuLibraryLoadData);
  DC_TRY(cuLibraryGetModule);
  DC_TRY(cuLibraryUnload);
#undef DC_TRY
  owner = getpid();
  check(driver.cuInit(0), "cuInit");
  started = true;
}

dc_status status_of(Result result) {
  switch (result) {
    case kSuccess: return DC_OK;
    case kOutOfMemory: return DC_OUT_OF_MEMORY;
    case 46:   // DEVICE_UNAVAILABLE
    case 802:  // SYSTEM_NOT_READY
    case 807:  // MPS_SERVER_NOT_READY
    case 808:  // MPS_MAX_CLIENTS_REACHED
    case 809:  // MPS_MAX_CONNECTIONS_REACHED
      return DC_BUSY;
    case 200:  // INVALID_IMAGE
    case 209:  // NO_BINARY_FOR_GPU
    case 218:  // INVALID_PTX
    case 222:  // UNSUPPORTED_PTX_VERSION
    case 300:  // INVALID_SOURCE
      return DC_BAD_CODE;
    // After these the context fails every call.
    case 4:    // DEINITIALIZED
    case 214:  // ECC_UNCORRECTABLE
    case 220:  // NVLINK_UNCORRECTABLE
    case 226:  // CONTAINED
    case 700:  // ILLEGAL_ADDRESS
    case 702:  // LAUNCH_TIMEOUT
    case 709:  // CONTEXT_IS_DESTROYED
    case 710:  // ASSERT
    case 714:  // HARDWARE_STACK_ERROR
    case 715:  // ILLEGAL_INSTRUCTION
    case 716:  // MISALIGNED_ADDRESS
    case 717:  // INVALID_ADDRESS_SPACE
    case 718:  // INVALID_PC
    case 719:  // LAUNCH_FAILED
    case 721:  // TENSOR_MEMORY_LEAK
    case 810:  // MPS_CLIENT_TERMINATED
    case 911:  // EXTERNAL_DEVICE
      return DC_DEVICE_LOST;
    default: return DC_FAILED;
  }
}

std::string failure_text(Result result, const char* call) {
  const char* name = nullptr;
  const char* meaning = nullptr;
  driver.cuGetErrorName(result, &name);
  driver.cuGetErrorString(result, &meaning);
  return std::string{call} + " failed with " + (name != nullptr ? name : "error " + std::to_string(result)) +
         (meaning != nullptr ? std::string{" ("} + meaning + ")" : "");
}

void fail(Result result, const char* call, std::string_view log) {
  // The driver may refuse code, such as for an undefined symbol, with a result that says nothing.
  const dc_status status = !log.empty() && status_of(result) == DC_FAILED ? DC_BAD_CODE : status_of(result);
  throw Failure{failure_text(result, call) + (log.empty() ? "" : "\n") + std::string{log}, status};
}

void check_supported(Result result, const char* call) {
  if (status_of(result) == DC_FAILED) throw Failure{failure_text(result, call), DC_UNSUPPORTED};
  check(result, call);
}

}  // namespace dc::cuda
