#include "cuda/sensors.hpp"

#include <dlfcn.h>

#include <array>
#include <string>

namespace dc::cuda {
namespace {

/// Each function returns 0 for success.
struct Nvml {
  using Gpu = void*;
  struct Rates {
    unsigned kernels;
    unsigned memory;
  };

  Nvml() {
    void* from = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    const auto find = [&]<class Function>(Function& function, const char* name) {
      function = from != nullptr ? reinterpret_cast<Function>(dlsym(from, name)) : nullptr;
      return function != nullptr;
    };
    int (*start)() = nullptr;
    is_open = find(start, "nvmlInit_v2") && find(by_uuid, "nvmlDeviceGetHandleByUUID") &&
              find(percentages, "nvmlDeviceGetUtilizationRates") && find(celsius, "nvmlDeviceGetTemperature") &&
              find(milliwatts, "nvmlDeviceGetPowerUsage") && start() == 0;
  }

  int (*by_uuid)(const char* uuid, Gpu* gpu) = nullptr;
  int (*percentages)(Gpu gpu, Rates* rates) = nullptr;
  int (*celsius)(Gpu gpu, int sensor, unsigned* value) = nullptr;
  int (*milliwatts)(Gpu gpu, unsigned* value) = nullptr;
  bool is_open;
};

/// NVML numbers the GPUs in its own way, and also those that CUDA_VISIBLE_DEVICES hides.
std::string uuid_of(const Device& device) {
  std::array<unsigned char, 16> bytes{};
  call_by_name("cuDeviceGetUuid", bytes.data(), device.handle());
  std::string uuid = "GPU";
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (i == 0 || (i >= 4 && i <= 10 && i % 2 == 0)) uuid += '-';
    for (const int digit : {bytes[i] / 16, bytes[i] % 16}) uuid += "0123456789abcdef"[digit];
  }
  return uuid;
}

}  // namespace

void read_sensors(const Device& device, dc_sensors& sensors) {
  constexpr int kDieSensor = 0;
  static const Nvml kNvml;
  Nvml::Gpu gpu = nullptr;
  if (!kNvml.is_open || kNvml.by_uuid(uuid_of(device).c_str(), &gpu) != 0) return;
  if (Nvml::Rates rates{}; kNvml.percentages(gpu, &rates) == 0) sensors.utilization = rates.kernels / 100.0;
  if (unsigned value = 0; kNvml.celsius(gpu, kDieSensor, &value) == 0) sensors.celsius = value;
  if (unsigned value = 0; kNvml.milliwatts(gpu, &value) == 0) sensors.watts = value / 1000.0;
}

}  // namespace dc::cuda
