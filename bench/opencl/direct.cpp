#include "opencl/direct.hpp"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <algorithm>
#include <cstdio>
#include <memory>
#include <stdexcept>

#include "peer_sources.hpp"

namespace bench {
namespace {

void check(cl_int status, const char* call) {
  if (status != CL_SUCCESS) throw std::runtime_error{std::string{call} + " failed: " + std::to_string(status)};
}

template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

/// Calls a `clCreate*` function and owns its result.
template <class Handle, class Create, class... Arguments>
Owned<Handle> create(const char* call, cl_int (*release)(Handle), Create function, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  const Handle handle = function(arguments..., &status);
  check(status, call);
  return {handle, release};
}

struct Session {
  Owned<cl_context> context;
  Owned<cl_command_queue> queue;
  Owned<cl_program> program;
  bool is_timed_by_device = false;
};

template <class Handle>
std::string text_of(cl_int (*ask)(Handle, cl_uint, std::size_t, void*, std::size_t*), Handle handle, cl_uint what) {
  char text[1024] = {};
  check(ask(handle, what, sizeof text - 1, text, nullptr), "asking for a name");
  return text;
}

/// Null if there is none.
cl_device_id find_device(const std::function<bool(cl_platform_id, cl_device_id)>& is_wanted) {
  cl_uint count = 0;
  if (clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS) return nullptr;
  std::vector<cl_platform_id> platforms(count);
  check(clGetPlatformIDs(count, platforms.data(), nullptr), "clGetPlatformIDs");
  for (cl_platform_id platform : platforms) {
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) continue;
    std::vector<cl_device_id> devices(count);
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, devices.data(), nullptr), "clGetDeviceIDs");
    for (cl_device_id device : devices) {
      if (is_wanted(platform, device)) return device;
    }
  }
  return nullptr;
}

/// Between two markers, as `Queue::time` does it.
double device_milliseconds(cl_command_queue queue, const std::function<void()>& enqueue) {
  cl_event markers[2] = {};
  for (cl_event& marker : markers) {
    enqueue();
    check(clEnqueueMarkerWithWaitList(queue, 0, nullptr, &marker), "clEnqueueMarkerWithWaitList");
  }
  check(clFinish(queue), "clFinish");
  cl_ulong nanoseconds[2] = {};
  for (const int i : {0, 1}) {
    check(clGetEventProfilingInfo(markers[i], CL_PROFILING_COMMAND_END, sizeof(cl_ulong), &nanoseconds[i], nullptr),
          "clGetEventProfilingInfo");
    clReleaseEvent(markers[i]);
  }
  return 1e-6 * static_cast<double>(nanoseconds[1] - nanoseconds[0]);
}

Trial prepare(const Session& session, const Problem& problem) {
  const auto kernel =
      create("clCreateKernel", clReleaseKernel, clCreateKernel, session.program.get(), problem.name.c_str());
  cl_uint position = 0;
  const auto pass = [&](std::size_t size, const void* value) {
    check(clSetKernelArg(kernel.get(), position++, size, value), "clSetKernelArg");
  };
  std::vector<Owned<cl_mem>> buffers;
  const auto pass_buffer = [&](const Array& contents) {
    // On a CPU the kernel works in the array itself, which lies in memory as our buffers do.
    const Array array = session.is_timed_by_device ? contents : contents.clone();
    const cl_mem_flags flags = session.is_timed_by_device ? CL_MEM_COPY_HOST_PTR : CL_MEM_USE_HOST_PTR;
    const auto release = [array](cl_mem buffer) { clReleaseMemObject(buffer); };
    cl_int status = CL_SUCCESS;
    cl_mem buffer = clCreateBuffer(session.context.get(), flags, array.size_bytes(), array.data(), &status);
    check(status, "clCreateBuffer");
    buffers.emplace_back(buffer, release);
    pass(sizeof(cl_mem), &buffer);
  };
  for (const Array& input : problem.inputs) pass_buffer(input);
  for (const Array& expected : problem.expected) pass_buffer(Array{expected.size()});
  for (const Scalar& scalar : problem.scalars) std::visit([&](auto value) { pass(sizeof value, &value); }, scalar);

  const auto enqueue = [=, &problem] {
    std::size_t grid[3];
    std::size_t group[3];
    std::ranges::copy(problem.grid, grid);
    std::ranges::copy(problem.gpu_group(), group);
    check(clEnqueueNDRangeKernel(session.queue.get(), kernel.get(), problem.dimensions, nullptr, grid,
                                 problem.has_barriers() || session.is_timed_by_device ? group : nullptr, 0, nullptr,
                                 nullptr),
          "clEnqueueNDRangeKernel");
  };
  const auto launch = [=] {
    enqueue();
    check(clFinish(session.queue.get()), "clFinish");
  };
  return {[=] {
            return session.is_timed_by_device ? device_milliseconds(session.queue.get(), enqueue)
                                              : wall_milliseconds(launch);
          },
          [=, &problem] {
            const auto output = [&](std::size_t index) { return buffers[problem.inputs.size() + index].get(); };
            for (std::size_t index = 0; index < problem.expected.size(); ++index) {
              const Array zeros{problem.expected[index].size()};
              check(clEnqueueWriteBuffer(session.queue.get(), output(index), CL_TRUE, 0, zeros.size_bytes(),
                                         zeros.data(), 0, nullptr, nullptr),
                    "clEnqueueWriteBuffer");
            }
            launch();
            for (std::size_t index = 0; index < problem.expected.size(); ++index) {
              const Array found{problem.expected[index].size()};
              check(clEnqueueReadBuffer(session.queue.get(), output(index), CL_TRUE, 0, found.size_bytes(),
                                        found.data(), 0, nullptr, nullptr),
                    "clEnqueueReadBuffer");
              check_output(problem, index, found.data());
            }
          }};
}

Session open(cl_device_id device, bool is_timed_by_device, const char* options = "") {
  Session session;
  session.is_timed_by_device = is_timed_by_device;
  session.context =
      create("clCreateContext", clReleaseContext, clCreateContext, nullptr, 1U, &device, nullptr, nullptr);
  session.queue = create("clCreateCommandQueue", clReleaseCommandQueue, clCreateCommandQueue, session.context.get(),
                         device, cl_command_queue_properties{is_timed_by_device ? CL_QUEUE_PROFILING_ENABLE : 0U});
  const char* source = kOpenClSource;
  session.program = create("clCreateProgramWithSource", clReleaseProgram, clCreateProgramWithSource,
                           session.context.get(), 1U, &source, nullptr);
  check(clBuildProgram(session.program.get(), 1, &device, options, nullptr, nullptr), "clBuildProgram");
  return session;
}

}  // namespace

std::optional<Contestant> pocl_contestant() {
  cl_device_id device = find_device([](cl_platform_id platform, cl_device_id) {
    return text_of(clGetPlatformInfo, platform, CL_PLATFORM_NAME) == "Portable Computing Language";
  });
  if (device == nullptr) return std::nullopt;
  std::printf("PoCL:       version %s, its own choice of group size where there are no barriers\n",
              text_of(clGetDeviceInfo, device, CL_DRIVER_VERSION).c_str());
  return Contestant{kPocl, std::bind_front(prepare, open(device, false))};
}

Contestant direct_opencl_contestant(const std::string& device_name, bool is_exact) {
  cl_device_id device = find_device(
      [&](cl_platform_id, cl_device_id each) { return text_of(clGetDeviceInfo, each, CL_DEVICE_NAME) == device_name; });
  if (device == nullptr) throw std::runtime_error{"no OpenCL driver has a device '" + device_name + "'"};
  const char* options = is_exact ? "-cl-fp32-correctly-rounded-divide-sqrt" : "";
  std::printf("%-11s OpenCL C with %s\n", is_exact ? "exact:" : "direct:", is_exact ? options : "the default options");
  return {is_exact ? "exact" : "direct", std::bind_front(prepare, open(device, true, options))};
}

}  // namespace bench
