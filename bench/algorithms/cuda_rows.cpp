/// Beside CUB, Thrust, cuBLAS and cuFFT, in the same stream and on the GPU's clock.
#include <dlfcn.h>

#include <algorithm>
#include <filesystem>

#include "cuda_peers.hpp"
#include "rows.hpp"

namespace bench {

DC_FIELDS(Scored, id, value);

namespace {

constexpr int kLength = 1 << 28;

class Gpu {
 public:
  using Call = std::function<void()>;

  Gpu() {
    const auto path = std::filesystem::read_symlink("/proc/self/exe").parent_path() / "../lib/libbench_cuda_peers.so";
    void* library = dlopen(path.c_str(), RTLD_NOW);
    if (library == nullptr) throw Absent{std::string{"build the target bench_cuda_peers: "} + dlerror()};
    peers = reinterpret_cast<decltype(&bench_cuda_peers)>(dlsym(library, "bench_cuda_peers"))();
    peers->start(queue.native_handle());
  }

  /// From now on the buffer counts as written on the device.
  template <class T>
  T* address(dc::Buffer<T>& buffer) const {
    T* found = nullptr;
    queue.native([&](void*, T* pointer) { found = pointer; }, buffer);
    return found;
  }

  std::function<double()> timed(const Call& work, int calls, const Call& prepare = [] {}) const {
    return [=, this] {
      prepare();
      const auto repeated = [&] {
        for (int i = 0; i < calls; ++i) work();
      };
      return queue.time(repeated).count() / 1000 / calls;
    };
  }

  static void report(const std::string& name, double factor, const char* peer, const std::function<double()>& ours,
                     const std::function<double()>& theirs) {
    const auto times = medians(15, {ours, theirs});
    print({name, kMilliseconds, {factor != 0 ? Target::TimesFaster : Target::None, factor}, times[0], times[1], peer});
  }
  void compare(const std::string& name, double factor, const char* peer, const Call& ours, const Call& theirs,
               int calls = 3) const {
    report(name, factor, peer, timed(ours, calls), timed(theirs, calls));
  }

  template <class A, class B>
  double largest_difference(const A& one, const B& other) const {
    return dc::query(queue, one, other)
        .max([](auto a, auto b) {
          return dc::if_else(a == b, 0, dc::if_else(dc::isnan(a - b), 1e30, dc::abs(dc::cast<double>(a) - b)));
        })
        .value();
  }

  const dc::Runtime runtime;
  const dc::Queue queue = queue_on(runtime, "cuda");
  const CudaPeers* peers;
};

}  // namespace

void cuda_algorithms() {
  const Gpu gpu;
  const dc::Queue& queue = gpu.queue;
  auto values = random_floats(queue, kLength);
  auto ours = queue.buffer<float>(kLength);
  auto theirs = queue.buffer<float>(kLength);
  auto spare = queue.buffer<float>(kLength);
  auto counts = queue.buffer<dc::Index>(2);
  const float* from = gpu.address(values);
  float* to = gpu.address(theirs);
  float* room = gpu.address(spare);
  dc::Index* count = gpu.address(counts);
  const auto words = [](const dc::Buffer<float>& buffer) { return dc::View<std::uint32_t>{buffer.region()}; };

  gpu.compare(
      "sum, 2^28", 0.97, "CUB", [&] { dc::reduce(queue, values, ours); }, [&] { gpu.peers->sum(from, to, kLength); });
  require(std::abs(ours.get(0) - theirs.get(0)) < 0.1, "sum");

  gpu.compare(
      "integer scan, 2^28", 0.9, "CUB", [&] { dc::inclusive_scan(queue, words(values), words(ours)); },
      [&] {
        gpu.peers->scan_words(reinterpret_cast<const std::uint32_t*>(from), reinterpret_cast<std::uint32_t*>(to),
                              kLength);
      });
  require(gpu.largest_difference(words(ours), words(theirs)) == 0, "the integer scan");

  gpu.compare(
      "repeatable float scan, 2^28", 0.8, "CUB, not repeatable", [&] { dc::inclusive_scan(queue, values, ours); },
      [&] { gpu.peers->scan_floats(from, to, kLength); });
  dc::inclusive_scan(queue, values, spare);
  require(gpu.largest_difference(ours, theirs) < 1 && gpu.largest_difference(ours, spare) == 0, "the float scan");

  gpu.compare(
      "copy_if of half, 2^28", 0.9, "CUB",
      [&] { dc::copy_if(queue, values, ours, counts, [](auto x) { return x > 0; }); },
      [&] { gpu.peers->select_positive(from, to, count + 1, kLength); });
  const dc::Index kept = counts.get(0);
  require(kept == counts.get(1) && gpu.largest_difference(ours.slice(0, kept), theirs.slice(0, kept)) == 0, "select");

  Gpu::report("sort, 2^28", 0.8, "CUB",
              gpu.timed([&] { dc::sort(queue, ours); }, 1, [&] { dc::copy(queue, values, ours); }),
              gpu.timed([&] { gpu.peers->sort(to, room, kLength); }, 1, [&] { dc::copy(queue, values, theirs); }));
  require(gpu.largest_difference(ours, theirs) == 0, "sort");
}

void cuda_libraries() {
  const Gpu gpu;
  const dc::Queue& queue = gpu.queue;
  const dc::Runtime portable_runtime{{.vendor_libraries = false}};
  const dc::Queue portable = queue_on(portable_runtime, "cuda");
  constexpr int kMost = 1 << 25;
  auto values = random_floats(queue, kMost);
  auto ours = queue.buffer<float>(kMost);
  auto theirs = queue.buffer<float>(kMost);
  const auto other_values = random_floats(portable, kMost);
  auto other_results = portable.buffer<float>(kMost);
  const float* from = gpu.address(values);
  float* to = gpu.address(theirs);
  using Work = std::function<void(const dc::Queue&, const dc::Buffer<float>&, dc::Buffer<float>&)>;
  const auto compare = [&](const std::string& name, const char* peer, const Work& work, const Gpu::Call& direct,
                           int size) {
    constexpr int kCalls = 20;
    gpu.compare(name, 0.97, peer, [&] { work(queue, values, ours); }, direct, kCalls);
    const auto by_kernels = [&] {
      const auto repeated = [&] {
        for (int i = 0; i < kCalls; ++i) work(portable, other_values, other_results);
      };
      return portable.time(repeated).count() / 1000 / kCalls;
    };
    Gpu::report(name + ", portable", 0, peer, by_kernels, gpu.timed(direct, kCalls));
    const auto expected = theirs.slice(0, size);
    require(gpu.largest_difference(ours.slice(0, size), expected) < 1e-3 &&
                gpu.largest_difference(queue.buffer(other_results.slice(0, size).to_vector()), expected) < 2e-3,
            name);
  };

  constexpr int kSide = 2048;
  compare(
      "GEMM, 2048 x 2048", "cuBLAS",
      [](const dc::Queue& on, const auto& in, auto& out) {
        dc::gemm(on, in.view(kSide, kSide), in.slice(kSide * kSide, kSide * kSide).view(kSide, kSide),
                 out.view(kSide, kSide));
      },
      [&] { gpu.peers->gemm(from, from + kSide * kSide, to, kSide); }, kSide * kSide);
  for (const auto& [length, batch] : {std::pair{1 << 18, 1}, {4096, 4096}}) {
    const auto transform = [length, batch](const dc::Queue& on, const auto& in, auto& out) {
      dc::fft(on, dc::View<const dc::float2>{in.region()}.slice(0, length * batch),
              dc::View<dc::float2>{out.region()}.slice(0, length * batch), {.width = length});
    };
    compare(
        "FFT, " + std::to_string(batch) + " x " + std::to_string(length), "cuFFT", transform,
        [&, length, batch] { gpu.peers->fft(from, to, length, batch); }, 2 * length * batch);
  }
}

void cuda_queries() {
  const Gpu gpu;
  const dc::Queue& queue = gpu.queue;
  const auto values = random_floats(queue, kLength);
  auto rows = queue.buffer<Scored>(kLength);
  auto best = queue.buffer<Scored>(kLength);
  auto spare = queue.buffer<Scored>(kLength);
  const auto numbered = [](auto i, auto x) { return dc::make<Scored>(i, x); };
  dc::copy(queue, dc::range(queue, 0, kLength).zip(dc::query(queue, values), numbered).to_buffer().elements(), rows);
  const Scored* from = gpu.address(rows);
  Scored* to = gpu.address(best);
  Scored* room = gpu.address(spare);

  // A copy of half as many floats moves as many bytes as the query reads.
  const auto squares = [&] {
    return dc::query(queue, values).where([](auto x) { return x > 0; }).select([](auto x) { return x * x; });
  };
  const auto copy = [&] {
    gpu.peers->copy(reinterpret_cast<const float*>(from), reinterpret_cast<float*>(to), kLength / 2);
  };
  gpu.compare(
      "where.select.sum, 2^28", 0.9, "a copy of as many bytes",
      [&] { squares().summarize([](auto all) { return all.sum(); }).to_buffer(); }, copy, 10);
  float sum = 0;
  gpu.compare("the same, waiting for each sum", 0, "that copy, with no wait", [&] { sum = squares().sum(); }, copy, 10);
  double exact = 0;
  for (const double x : values.read()) exact += x > 0 ? x * x : 0;
  require(is_near(sum, exact, 1e-6), "where.select.sum");

  const float threshold = 0;
  const float most = 3;
  std::vector<Scored> top;
  const auto ours = [&] {
    top = dc::query(queue, rows)
              .where([=](auto r) { return r.value > threshold; })
              .select([=](auto r) { return dc::make<Scored>(r.id, r.value / most); })
              .order_by_descending([](auto r) { return r.value; })
              .take(100)
              .to_vector();
  };
  for (const bool by_key : {false, true}) {
    gpu.compare(
        "top 100 of 2^28 rows", 5, by_key ? "Thrust, with sort_by_key" : "Thrust, with sort", ours,
        [&] { gpu.peers->top_rows(from, to, room, kLength, threshold, most, by_key); }, 1);
    const auto is_same = [&](Scored a, Scored b) { return a.value == b.value && (!by_key || a.id == b.id); };
    require(std::ranges::equal(top, best.slice(0, 100).to_vector(), is_same), "the top 100");
  }
}

}  // namespace bench
