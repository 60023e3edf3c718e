#include <algorithm>
#include <array>

#include "addition.hpp"
#include "allocations.hpp"
#include "figures/figure.hpp"
#include "raw_cuda.hpp"
#include "rows.hpp"

namespace bench {
namespace {

using dc::cuda::Address;
using dc::cuda::check;
using dc::cuda::driver;
using dc::cuda::Stream;

constexpr unsigned kGroup = 256;

void launch(dc::cuda::Function kernel, unsigned blocks, Stream stream, void** parameters) {
  check(driver.cuLaunchKernel(kernel, blocks, 1, 1, kGroup, 1, 1, 0, stream, parameters, nullptr), "cuLaunchKernel");
}

void wait(Stream stream) { check(driver.cuStreamSynchronize(stream), "cuStreamSynchronize"); }

}  // namespace

void cuda_launch() {
  // Too few to fill the driver's own queue, so that this times the host and not the GPU.
  constexpr int kBatch = 200;
  int count = 4 * kGroup;
  const RawCuda raw;
  const Vectors vectors{count};
  Addition addition{dc::Runtime{}.device("cuda:0"), vectors};
  Stream stream = raw.stream();
  Address buffers[] = {raw.buffer(vectors.a), raw.buffer(vectors.b), raw.buffer(vectors.a)};
  void* parameters[] = {&buffers[0], &buffers[1], &buffers[2], &count};

  const auto ours = [&] {
    const double seconds = seconds_each(kBatch, [&] { addition.launch(); });
    addition.queue.wait();
    return seconds;
  };
  // As in a thread that makes no CUDA calls of its own.
  const auto ours_alone = [&] {
    dc::cuda::Context popped = nullptr;
    check(driver.cuCtxPopCurrent_v2(&popped), "cuCtxPopCurrent");
    const double seconds = ours();
    check(driver.cuCtxPushCurrent_v2(popped), "cuCtxPushCurrent");
    return seconds;
  };
  const auto peer = [&] {
    const double seconds = seconds_each(kBatch, [&] { launch(raw.add, count / kGroup, stream, parameters); });
    wait(stream);
    return seconds;
  };
  const std::vector<double> times = medians(101, {ours_alone, ours, peer});
  std::vector<float> sum(count);
  raw.download(buffers[2], sum);
  require(sum == vectors.sum, "cuLaunchKernel");
  require(addition.sum.to_vector() == vectors.sum, "our launch");

  const Target target{Target::AtMostOverPeer, 0.5};
  print({"CUDA: launch", kMicroseconds, target, times[0], times[2], "cuLaunchKernel"});
  print({"CUDA: launch, with the context current", kMicroseconds, target, times[1], times[2], "cuLaunchKernel"});
  // Both counts include whatever the driver allocates.
  print({"CUDA: heap allocations in a launch",
         kCount,
         {Target::AtMostOverPeer, 0},
         allocations_each(50, ours) / kBatch,
         allocations_each(50, peer) / kBatch,
         "cuLaunchKernel"});
}

void cuda_pool() {
  constexpr std::size_t kBytes = 4 << 20;
  const RawCuda raw;
  const dc::Device device = dc::Runtime{}.device("cuda:0");
  const dc::Queue queue = device.queue();

  const auto pooled = [&] { return seconds_each(1000, [&] { queue.buffer<char>(kBytes, dc::uninitialized); }); };
  const auto direct = [&] {
    return seconds_each(20, [&] { check(driver.cuMemFree_v2(raw.allocate(kBytes)), "cuMemFree"); });
  };
  const std::vector<double> memory = medians(15, {pooled, direct});
  require(device.pool_statistics().peak_active_bytes >= kBytes, "the pool's statistics");
  print({"CUDA: allocate and free 4 MiB",
         kMicroseconds,
         {Target::TimesFaster, 100},
         memory[0],
         memory[1],
         "cuMemAlloc, cuMemFree"});
  print({"CUDA: pool hits", kPercent, {Target::Over, 99}, device.pool_statistics().hit_rate()});

  const auto taken = [&] { return seconds_each(1000, [&] { device.queue(); }); };
  const auto created = [&] {
    return seconds_each(100, [&] { check(driver.cuStreamDestroy_v2(raw.stream()), "cuStreamDestroy"); });
  };
  const std::vector<double> queues = medians(15, {taken, created});
  print({"CUDA: take and drop a queue",
         kMicroseconds,
         {Target::Under, 1},
         queues[0],
         queues[1],
         "cuStreamCreate, cuStreamDestroy"});
  print({"CUDA: queues reused", kPercent, {}, device.queue_statistics().reuse_rate()});
}

void cuda_transfer() {
  const RawCuda raw;
  std::vector<float> from(std::size_t{64} << 20);
  for (std::size_t i = 0; i < from.size(); ++i) from[i] = static_cast<float>(i % 1'000'003);
  const dc::Queue queue = dc::Runtime{}.device("cuda:0").queue();
  auto buffer = queue.buffer<float>(from.size(), dc::uninitialized);
  const Address address = raw.allocate(buffer.size_bytes());

  const auto our_upload = [&] { return seconds_each(1, [&] { dc::upload(queue, from, buffer).wait(); }); };
  const auto raw_upload = [&] { return seconds_each(1, [&] { raw.upload(from, address); }); };
  const std::vector<double> up = medians(7, {our_upload, raw_upload});

  std::vector<float> ours(from.size());
  std::vector<float> peers(from.size());
  const auto our_download = [&] { return seconds_each(1, [&] { dc::download(queue, buffer, ours).wait(); }); };
  const auto raw_download = [&] { return seconds_each(1, [&] { raw.download(address, peers); }); };
  const std::vector<double> down = medians(7, {our_download, raw_download});
  require(ours == from, "our transfers");
  require(peers == from, "the driver's transfers");

  print({"CUDA: upload 256 MiB, pageable", kMilliseconds, {Target::TimesFaster, 2}, up[0], up[1], "cuMemcpyHtoD"});
  print({"CUDA: download 256 MiB, pageable", kMilliseconds, {}, down[0], down[1], "cuMemcpyDtoH"});
}

void cuda_overlap() {
  constexpr int kLaunches = 200;
  constexpr int kLanes = 4;
  int steps = 10'000;
  const RawCuda raw;
  const dc::Device device = dc::Runtime{}.device("cuda:0");
  std::vector<float> values(kGroup);
  std::vector<dc::Queue> queues;
  std::array<dc::Buffer<float>, kLanes> buffers;
  std::array<Stream, kLanes> streams;
  std::array<Address, kLanes> addresses;
  for (int lane = 0; lane < kLanes; ++lane) {
    buffers[lane] = queues.emplace_back(device.queue()).buffer(values);
    streams[lane] = raw.stream();
    addresses[lane] = raw.buffer(values);
  }

  // The same launches on the same four buffers, dealt out to so many queues.
  const auto ours = [&](int used) {
    return seconds_each(1, [&] {
      for (int i = 0; i < kLaunches; ++i) {
        queues[i % used].launch(kernels::iterate, dc::Grid{kGroup}.group(kGroup), buffers[i % kLanes], steps);
      }
      for (int lane = 0; lane < used; ++lane) queues[lane].wait();
    });
  };
  const auto peer = [&](int used) {
    return seconds_each(1, [&] {
      for (int i = 0; i < kLaunches; ++i) {
        void* parameters[] = {&addresses[i % kLanes], &steps};
        launch(raw.iterate, 1, streams[i % used], parameters);
      }
      for (int lane = 0; lane < used; ++lane) wait(streams[lane]);
    });
  };
  const std::vector<double> times = medians(9, {std::bind_front(ours, kLanes), std::bind_front(ours, 1),
                                                std::bind_front(peer, kLanes), std::bind_front(peer, 1)});
  const std::vector<float> fixed_point(kGroup, 2);
  for (int lane = 0; lane < kLanes; ++lane) {
    raw.download(addresses[lane], values);
    require(values == fixed_point, "cuLaunchKernel");
    require(buffers[lane].to_vector() == fixed_point, "our launch");
  }
  print({"CUDA: 200 small kernels on four queues",
         kMilliseconds,
         {Target::TimesFaster, 2},
         times[0],
         times[1],
         "ours on one queue"});
  print({"CUDA: the same, raw, on four streams", kMilliseconds, {}, times[2], times[3], "raw on one stream"});
}

}  // namespace bench
