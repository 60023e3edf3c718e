#include "cuda/module.hpp"

#include <utility>

#include "common/status.hpp"
#include "cuda/image.hpp"

namespace dc::cuda {
namespace {

using backend::Failure;

/// The options by which the driver's compiler gives its reasons.
struct ErrorLog {
  static constexpr unsigned kOptionCount = 2;

  void check(Result result, const char* call) const {
    if (result != kSuccess) fail(result, call, text);
  }

  char text[1536] = {};
  int options[kOptionCount] = {kJitErrorLogBuffer, kJitErrorLogBufferSize};
  void* values[kOptionCount] = {text, reinterpret_cast<void*>(sizeof text - 1)};
};

int attribute(Function function, int which) {
  int value = 0;
  check(driver.cuFuncGetAttribute(&value, which, function), "cuFuncGetAttribute");
  return value;
}

std::vector<std::size_t> parameter_sizes(Function function) {
  std::vector<std::size_t> sizes;
  while (true) {
    std::size_t offset = 0;
    std::size_t size = 0;
    const Result result = driver.cuFuncGetParamInfo(function, sizes.size(), &offset, &size);
    if (result == kInvalidValue) return sizes;
    check(result, "cuFuncGetParamInfo");
    sizes.push_back(size);
  }
}

void check_parameters(Function function, std::span<const dc_foreign_parameter> declared) {
  if (declared.size() > kMostForeignParameters) {
    throw Failure{"the kernel is declared with more than " + std::to_string(kMostForeignParameters) + " parameters"};
  }
  if (driver.cuFuncGetParamInfo == nullptr) return;
  const std::vector<std::size_t> sizes = parameter_sizes(function);
  if (sizes.size() != declared.size()) {
    throw Failure{"the kernel has " + std::to_string(sizes.size()) + " parameters, but is declared with " +
                  std::to_string(declared.size())};
  }
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const std::size_t size = declared[i].is_pointer != 0 ? sizeof(Address) : declared[i].size;
    if (size != sizes[i]) {
      throw Failure{"parameter " + std::to_string(i + 1) + " of the kernel has " + std::to_string(sizes[i]) +
                    " bytes, but is declared with " + std::to_string(size)};
    }
  }
}

}  // namespace

Module::Module(Device& device, std::string_view code) : device_(device) {
  require_whole(code);
  const std::string image{code};  // Terminated for PTX, and aligned for a binary.
  ErrorLog log;
  const InContext current{device_};
  // A module is compiled under a lock that every launch in the context needs, and a library is not.
  if (!is_binary(code) && driver.cuLibraryLoadData != nullptr &&
      driver.cuLibraryLoadData(&library_, image.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0) != kSuccess) {
    library_ = nullptr;
  }
  const auto held = device_.gate();
  if (library_ != nullptr) {
    if (driver.cuLibraryGetModule(&handle_, library_) == kSuccess) return;
    driver.cuLibraryUnload(std::exchange(library_, nullptr));
  }
  // This way also tells why code is refused.
  log.check(driver.cuModuleLoadDataEx(&handle_, image.c_str(), ErrorLog::kOptionCount, log.options, log.values),
            "cuModuleLoadDataEx");
}

Module::~Module() {
  const InContext current{device_};
  const auto held = device_.gate();
  library_ != nullptr ? driver.cuLibraryUnload(library_) : driver.cuModuleUnload(handle_);
}

dc_kernel* Module::kernel(const char* symbol, std::int64_t& max_group_size) {
  const InContext current{device_};
  const auto held = device_.gate();
  return kernels_.emplace_back(find(symbol, max_group_size)).get();
}

dc_kernel* Module::foreign_kernel(const char* symbol, std::span<const dc_foreign_parameter> parameters,
                                  std::int64_t& max_group_size) {
  const InContext current{device_};
  const auto held = device_.gate();
  std::unique_ptr<dc_kernel> kernel = find(symbol, max_group_size);
  check_parameters(kernel->function, parameters);
  kernel->foreign.emplace(parameters.begin(), parameters.end());
  return kernels_.emplace_back(std::move(kernel)).get();
}

std::unique_ptr<dc_kernel> Module::find(const char* symbol, std::int64_t& max_group_size) const {
  Function function = nullptr;
  const Result result = driver.cuModuleGetFunction(&function, handle_, symbol);
  if (result == kNotFound) {
    throw Failure{std::string{"the code has no kernel '"} + symbol +
                  "'; one that is not extern \"C\" has a mangled name"};
  }
  check(result, "cuModuleGetFunction");
  if (const std::uint32_t preference = device_.cache_preference(); preference != DC_PREFER_NOTHING) {
    check(driver.cuFuncSetCacheConfig(function, preference == DC_PREFER_L1 ? kCachePreferL1 : kCachePreferShared),
          "cuFuncSetCacheConfig");
  }
  auto kernel = std::make_unique<dc_kernel>();
  kernel->function = function;
  kernel->granted_shared_bytes = attribute(function, kFunctionMaxDynamicSharedSizeBytes);
  kernel->most_shared_bytes = device_.max_shared_bytes() - attribute(function, kFunctionSharedSizeBytes);
  max_group_size = attribute(function, kFunctionMaxThreadsPerBlock);
  return kernel;
}

}  // namespace dc::cuda
