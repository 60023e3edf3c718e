#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <cstdio>
#include <memory>
#include <stdexcept>

#include "cpu/peers.hpp"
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
};

cl_device_id find_device() {
  cl_uint count = 0;
  if (clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS) return nullptr;
  std::vector<cl_platform_id> platforms(count);
  check(clGetPlatformIDs(count, platforms.data(), nullptr), "clGetPlatformIDs");
  for (cl_platform_id platform : platforms) {
    char text[1024] = {};
    check(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof text - 1, text, nullptr), "clGetPlatformInfo");
    cl_device_id device = nullptr;
    if (std::string_view{text} != "Portable Computing Language" ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr) != CL_SUCCESS) {
      continue;
    }
    check(clGetDeviceInfo(device, CL_DRIVER_VERSION, sizeof text - 1, text, nullptr), "clGetDeviceInfo");
    std::printf("PoCL:       version %s, its own choice of group size in the plain suite\n", text);
    return device;
  }
  return nullptr;
}

Trial prepare(const Session& session, const Problem& problem) {
  const auto kernel =
      create("clCreateKernel", clReleaseKernel, clCreateKernel, session.program.get(), problem.name.c_str());
  cl_uint position = 0;
  const auto pass = [&](std::size_t size, const void* value) {
    check(clSetKernelArg(kernel.get(), position++, size, value), "clSetKernelArg");
  };
  std::vector<Owned<cl_mem>> buffers;
  const auto pass_buffer = [&](std::size_t bytes, const void* contents) {
    buffers.push_back(create("clCreateBuffer", clReleaseMemObject, clCreateBuffer, session.context.get(),
                             cl_mem_flags{CL_MEM_COPY_HOST_PTR}, bytes, const_cast<void*>(contents)));
    cl_mem buffer = buffers.back().get();
    pass(sizeof(cl_mem), &buffer);
  };
  for (const std::vector<float>& values : problem.inputs) pass_buffer(values.size() * sizeof(float), values.data());
  pass_buffer(problem.output_bytes(), std::vector<std::byte>(problem.output_bytes()).data());
  pass(sizeof(int), &problem.n);
  if (problem.kernel == Kernel::Mandelbrot) pass(sizeof(int), &problem.limit);
  if (problem.kernel == Kernel::Convolve) pass(sizeof(int), &problem.radius);

  const auto launch = [=, &problem] {
    const auto items = static_cast<std::size_t>(problem.items);
    const auto side = static_cast<std::size_t>(problem.group);
    const std::size_t grid[] = {items, items};
    const std::size_t group[] = {side, side};
    check(clEnqueueNDRangeKernel(session.queue.get(), kernel.get(), problem.dimensions, nullptr, grid,
                                 side != 0 ? group : nullptr, 0, nullptr, nullptr),
          "clEnqueueNDRangeKernel");
    check(clFinish(session.queue.get()), "clFinish");
  };
  return {[=] { return wall_milliseconds(launch); },
          [=, &problem] {
            std::vector<std::byte> bytes(problem.output_bytes());
            check(clEnqueueWriteBuffer(session.queue.get(), buffers.back().get(), CL_TRUE, 0, bytes.size(),
                                       bytes.data(), 0, nullptr, nullptr),
                  "clEnqueueWriteBuffer");
            launch();
            check(clEnqueueReadBuffer(session.queue.get(), buffers.back().get(), CL_TRUE, 0, bytes.size(), bytes.data(),
                                      0, nullptr, nullptr),
                  "clEnqueueReadBuffer");
            return bytes;
          }};
}

}  // namespace

std::optional<Contestant> pocl_contestant() {
  cl_device_id device = find_device();
  if (device == nullptr) return std::nullopt;
  Session session;
  session.context =
      create("clCreateContext", clReleaseContext, clCreateContext, nullptr, 1U, &device, nullptr, nullptr);
  session.queue = create("clCreateCommandQueue", clReleaseCommandQueue, clCreateCommandQueue, session.context.get(),
                         device, cl_command_queue_properties{0});
  const char* source = kOpenClSource;
  session.program = create("clCreateProgramWithSource", clReleaseProgram, clCreateProgramWithSource,
                           session.context.get(), 1U, &source, nullptr);
  check(clBuildProgram(session.program.get(), 1, &device, "", nullptr, nullptr), "clBuildProgram");
  return Contestant{"PoCL", std::bind_front(prepare, session)};
}

}  // namespace bench
