#include "pocl.hpp"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

#include <array>
#include <string>
#include <string_view>

#include "figures/figure.hpp"

namespace bench {
namespace {

void* find(const char* name) {
  static void* const library = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr) throw Absent{"there is no OpenCL loader"};
  return function;
}

/// The function of that name, which is looked up once.
#define OPENCL(name)                                                               \
  [] {                                                                             \
    static const auto function = reinterpret_cast<decltype(&(name))>(find(#name)); \
    return function;                                                               \
  }()

void check(cl_int status) {
  if (status != CL_SUCCESS) throw std::runtime_error{"PoCL failed with status " + std::to_string(status)};
}

template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

template <class Handle, class Create, class... Arguments>
Owned<Handle> create(cl_int (*release)(Handle), Create function, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  const Handle handle = function(arguments..., &status);
  check(status);
  return {handle, release};
}

cl_device_id find_device() {
  std::array<cl_platform_id, 16> platforms{};
  OPENCL(clGetPlatformIDs)(platforms.size(), platforms.data(), nullptr);
  for (cl_platform_id platform : platforms) {
    if (platform == nullptr) break;
    char name[256] = {};
    OPENCL(clGetPlatformInfo)(platform, CL_PLATFORM_NAME, sizeof name - 1, name, nullptr);
    cl_device_id device = nullptr;
    if (std::string_view{name} == "Portable Computing Language" &&
        OPENCL(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr) == CL_SUCCESS) {
      return device;
    }
  }
  throw Absent{"PoCL is not installed"};
}

}  // namespace

struct Pocl::State {
  cl_device_id device = find_device();
  Owned<cl_context> context;
  Owned<cl_command_queue> queue;
  Owned<cl_program> program;
  Owned<cl_kernel> kernel;
  std::array<Owned<cl_mem>, 3> buffers;
  std::size_t count = 0;
};

Pocl::Pocl() : state_(std::make_unique<State>()) {
  State& s = *state_;
  s.context = create(OPENCL(clReleaseContext), OPENCL(clCreateContext), nullptr, 1U, &s.device, nullptr, nullptr);
  s.queue = create(OPENCL(clReleaseCommandQueue), OPENCL(clCreateCommandQueue), s.context.get(), s.device,
                   cl_command_queue_properties{0});
}

Pocl::~Pocl() = default;

double Pocl::build(int offset) {
  State& s = *state_;
  s.kernel.reset();
  s.program.reset();
  const std::string source =
      "kernel void add(global const float* a, global const float* b, global float* sum, ulong count) {\n"
      "  const size_t i = get_global_id(0);\n"
      "  if (i < count) sum[i] = a[i] + b[i] + " +
      std::to_string(offset) + ";\n}\n";
  const char* text = source.c_str();
  return seconds_each(1, [&] {
    s.program =
        create(OPENCL(clReleaseProgram), OPENCL(clCreateProgramWithSource), s.context.get(), 1U, &text, nullptr);
    check(OPENCL(clBuildProgram)(s.program.get(), 1, &s.device, "", nullptr, nullptr));
    s.kernel = create(OPENCL(clReleaseKernel), OPENCL(clCreateKernel), s.program.get(), "add");
  });
}

void Pocl::bind(const std::vector<float>& a, const std::vector<float>& b) {
  State& s = *state_;
  s.count = a.size();
  for (cl_uint i = 0; i < s.buffers.size(); ++i) {
    s.buffers[i] =
        create(OPENCL(clReleaseMemObject), OPENCL(clCreateBuffer), s.context.get(), cl_mem_flags{CL_MEM_COPY_HOST_PTR},
               s.count * sizeof(float), const_cast<float*>((i == 0 ? a : b).data()));
    cl_mem buffer = s.buffers[i].get();
    check(OPENCL(clSetKernelArg)(s.kernel.get(), i, sizeof(cl_mem), &buffer));
  }
  const cl_ulong count = s.count;
  check(OPENCL(clSetKernelArg)(s.kernel.get(), 3, sizeof count, &count));
}

void Pocl::launch_and_wait() const {
  const State& s = *state_;
  check(OPENCL(clEnqueueNDRangeKernel)(s.queue.get(), s.kernel.get(), 1, nullptr, &s.count, nullptr, 0, nullptr,
                                       nullptr));
  check(OPENCL(clFinish)(s.queue.get()));
}

std::vector<float> Pocl::sum() const {
  const State& s = *state_;
  std::vector<float> all(s.count);
  check(OPENCL(clEnqueueReadBuffer)(s.queue.get(), s.buffers[2].get(), CL_TRUE, 0, s.count * sizeof(float), all.data(),
                                    0, nullptr, nullptr));
  return all;
}

}  // namespace bench
