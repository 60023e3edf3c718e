// demo [--device SPEC]: runs a few kernels, and checks every result against a plain loop on the host.
#include <dotcompute/dotcompute.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <string_view>
#include <vector>

#include "formulas.hpp"
#include "kernels.dc.hpp"

namespace {

class Demo {
 public:
  explicit Demo(std::string_view device) : queue_(runtime_.device(device).queue()) {
    const dc::DeviceInfo info = queue_.device().info();
    std::printf("Running on %s: %s (%s)\n\n%-40s %10s %13s %9s  %s\n", info.id.c_str(), info.name.c_str(),
                runtime_.kernel(kernels::multiply).build(queue_.device()).target.c_str(), "Kernel", "Time",
                "Plain loop", "Speed-up", "Result");
  }

  bool all_correct() const { return all_correct_; }

  void multiply_matrices() {
    constexpr int kSide = 500;
    std::vector<float> a(kSide * kSide);
    std::vector<float> b(kSide * kSide);
    for (std::size_t i = 0; i < a.size(); ++i) {
      a[i] = i % 7;
      b[i] = i % 11;
    }
    const dc::Buffer<float> device_a = queue_.buffer(a);
    const dc::Buffer<float> device_b = queue_.buffer(b);
    dc::Buffer<float> product = runtime_.buffer<float>(a.size());
    compare(
        "Matrix product, 500 x 500", product, {},
        [&] { queue_.launch(kernels::multiply, dc::Grid{kSide, kSide}, device_a, device_b, product); },
        [&](int i) {
          float sum = 0;
          for (int k = 0; k < kSide; ++k) sum += a[i / kSide * kSide + k] * b[k * kSide + i % kSide];
          return sum;
        });
  }

  void draw_mandelbrot_set() {
    constexpr int kSide = 1000;
    constexpr int kLimit = 256;
    dc::Buffer<int> steps = runtime_.buffer<int>(kSide * kSide);
    // On the set's edge, the count depends on whether a multiply and an add are rounded once or twice.
    compare(
        "Mandelbrot set, 1000 x 1000", steps, {.exceptions = steps.size() / 200},
        [&] { queue_.launch(kernels::mandelbrot, dc::Grid{kSide, kSide}, steps, kLimit); },
        [&](int i) {
          const int x = i % kSide;
          const int y = i / kSide;
          return escape_time(3.0f * x / kSide - 2.0f, 3.0f * y / kSide - 1.5f, kLimit);
        });
  }

  void price_options() {
    std::vector<Option> options(1'000'000);
    for (std::size_t i = 0; i < options.size(); ++i) options[i] = {50.0f + i % 101, 60.0f + i % 79, 0.5f + i % 5};
    const dc::Buffer<Option> device_options = queue_.buffer(options);
    dc::Buffer<float> prices = runtime_.buffer<float>(options.size());
    compare(
        "Black-Scholes, 1,000,000 options", prices, {.error = 1e-3},
        [&] { queue_.launch(kernels::price, dc::Grid{prices.size()}, device_options, prices, 0.02f, 0.3f); },
        [&](int i) { return call_price(options[i], 0.02f, 0.3f); });
  }

  void compile_at_run_time() {
    const dc::Module module = runtime_.compile(R"(
      #include <dotcompute/kernel.hpp>
      DC_KERNEL void wave(dc::Context ctx, dc::Out<float> heights, float step) {
        heights[ctx.global_id.x] = dc::sin(step * int(ctx.global_id.x));
      })");
    dc::Buffer<float> heights = runtime_.buffer<float>(4'000'000);
    compare(
        "4,000,000 sines, compiled at run time", heights, {.error = 1e-6},
        [&] { queue_.launch(module.kernel("wave"), dc::Grid{heights.size()}, heights, 1e-5f); },
        [](int i) { return std::sin(1e-5f * i); });
  }

 private:
  struct Tolerance {
    double error = 0;
    std::size_t exceptions = 0;  ///< Elements that may be further off.
  };

  /// `launch` fills `result`, and `element(i)` is what it should then hold.
  template <class T, class Launch, class Element>
  void compare(const char* title, const dc::Buffer<T>& result, Tolerance tolerance, Launch launch, Element element) {
    dc::Milliseconds best = dc::Milliseconds::max();
    for (int run = 0; run < 5; ++run) best = std::min(best, queue_.time(launch));

    std::vector<T> expected(result.size());
    const auto start = std::chrono::steady_clock::now();
    for (std::size_t i = 0; i < expected.size(); ++i) expected[i] = element(static_cast<int>(i));
    const dc::Milliseconds plain = std::chrono::steady_clock::now() - start;

    const dc::HostView<const T> found = result.read();
    std::size_t agree = 0;
    for (std::size_t i = 0; i < expected.size(); ++i) agree += std::abs(found[i] - expected[i]) <= tolerance.error;
    const bool correct = agree + tolerance.exceptions >= expected.size();
    all_correct_ = all_correct_ && correct;
    std::printf("%-40s %7.3f ms %10.3f ms %8.1fx  %s (%zu of %zu agree)\n", title, best.count(), plain.count(),
                plain / best, correct ? "correct" : "WRONG", agree, expected.size());
  }

  dc::Runtime runtime_;
  dc::Queue queue_;
  bool all_correct_ = true;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 1 && (argc != 3 || std::string_view{argv[1]} != "--device")) {
    std::fprintf(stderr, "usage: demo [--device SPEC]\n");
    return 2;
  }
  Demo demo{argc == 3 ? argv[2] : ""};
  demo.multiply_matrices();
  demo.draw_mandelbrot_set();
  demo.price_options();
  demo.compile_at_run_time();
  std::printf("\nThe time is the best of 5 runs. The plain loop is the same formula on one core of the host.\n");
  return demo.all_correct() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "demo: %s\n", error.what());
  return 1;
}
