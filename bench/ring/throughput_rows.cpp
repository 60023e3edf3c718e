#include <atomic>
#include <thread>

#include "kernels.dc.hpp"
#include "rows.hpp"

namespace bench {
namespace {

constexpr Unit kMillionsASecond{" M/s", 1e-6};

/// Each of so many runs has sent the packets numbered from 0 up to `count`.
void require_all(const dc::RingKernel& absorb, std::uint64_t runs, std::uint64_t count) {
  Checksum all;
  for (const Checksum& lane : absorb.states<Checksum>()) all = {all.count + lane.count, all.sum + lane.sum};
  require(all.count == runs * count && all.sum == runs * (count * (count - 1) / 2 + 2 * count), "the packets");
}

/// A queue as one would write it for two threads, which each keep a copy of the other's position.
double plain_queue(unsigned count) {
  constexpr unsigned kCapacity = 1024;
  std::vector<Packet> slots(kCapacity);
  alignas(128) std::atomic<unsigned> tail = 0;
  alignas(128) std::atomic<unsigned> head = 0;
  std::uint64_t sum = 0;
  const double time = seconds_each(1, [&] {
    const std::jthread producer{[&] {
      for (unsigned i = 0, limit = 0; i < count; ++i) {
        while (i == limit) limit = head.load(std::memory_order_acquire) + kCapacity;
        slots[i % kCapacity] = {i, {0, 1, 2}};
        tail.store(i + 1, std::memory_order_release);
      }
    }};
    for (unsigned i = 0, limit = 0; i < count; ++i) {
      while (i == limit) limit = tail.load(std::memory_order_acquire);
      sum += slots[i % kCapacity].number;
      head.store(i + 1, std::memory_order_release);
    }
  });
  require(sum == std::uint64_t{count} * (count - 1) / 2, "the plain queue");
  return time;
}

}  // namespace

void between_kernels(const std::string& spec) {
  constexpr int kRounds = 7;
  const dc::Runtime runtime;
  const dc::Device device = find_device(runtime, spec);
  const bool is_gpu = device.info().kind != dc::DeviceKind::Cpu;
  for (const dc::Index lanes :
       spec == "cpu" ? std::vector<dc::Index>{1} : std::vector<dc::Index>{1024, is_gpu ? 16384 : 64}) {
    const unsigned each = spec == "cpu" ? 5'000'000 : 4000;
    const dc::RingSystem rings{device};
    rings.launch("pour", kernels::pour, {.lanes = lanes});
    const dc::RingKernel absorb = rings.launch("absorb", kernels::absorb, {.lanes = lanes});
    rings.connect("pour", "absorb");
    const auto start = rings.sender<unsigned>("pour");
    rings.activate();
    std::vector<std::function<double()>> contestants{[&] {
      return seconds_each(1, [&] {
        start.broadcast(each);
        rings.drain(kPatience);
      });
    }};
    if (spec == "cpu") contestants.emplace_back([&] { return plain_queue(each); });
    const std::vector<double> times = medians(kRounds, contestants);
    require_all(absorb, (kRounds + 1) * lanes, each);
    print({spec + ": between kernels of " + std::to_string(lanes) + " lanes", kMillionsASecond,
           spec == "opencl" ? Target{} : Target{Target::Over, spec == "cpu" ? 20. : 200.},
           static_cast<double>(lanes) * each / times[0], spec == "cpu" ? std::optional{each / times[1]} : std::nullopt,
           "a plain queue for two threads"});
  }
}

void from_host(const std::string& spec) {
  constexpr int kRounds = 7;
  constexpr unsigned kBatch = 4096;
  constexpr unsigned kBatches = 1000;
  const dc::Runtime runtime;
  const dc::Device device = find_device(runtime, spec);
  std::vector<Packet> batch(kBatch);
  for (unsigned i = 0; i < kBatch; ++i) batch[i] = {i, {0, 1, 2}};
  for (const dc::Index lanes : spec == "cpu" ? std::vector<dc::Index>{1} : std::vector<dc::Index>{256, 4096}) {
    const dc::RingSystem rings{device};
    const dc::RingKernel absorb = rings.launch("absorb", kernels::absorb, {.lanes = lanes});
    const auto in = rings.sender<Packet>("absorb");
    rings.activate();
    const auto send_all = [&] {
      for (unsigned i = 0; i < kBatches; ++i) require(static_cast<bool>(in.send(batch, kPatience)), "a send");
      rings.drain(kPatience);
    };
    const double time = medians(kRounds, {[&] { return seconds_each(1, send_all); }})[0];
    require_all(absorb, std::uint64_t{kRounds + 1} * kBatches, kBatch);
    print({spec + ": from one host thread to " + std::to_string(lanes) + " lanes", kMillionsASecond,
           spec == "cuda" ? Target{Target::Over, 20} : Target{}, kBatch * kBatches / time});
  }
}

}  // namespace bench
