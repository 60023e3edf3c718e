/// Five common workloads and an audio filter, each from the call to the end of the wait.
#include <complex>
#include <numbers>
#include <numeric>

#include "kernels.dc.hpp"
#include "rows.hpp"

namespace bench {
namespace {

class Workloads {
 public:
  Workloads(const char* device, bool vendor_libraries)
      : suffix_(std::string{" on "} + device + (vendor_libraries ? "" : ", portable")),
        runtime_({.vendor_libraries = vendor_libraries}),
        queue_(queue_on(runtime_, device)) {}

  void add() {
    constexpr int kCount = 10'000'000;
    time("add, 10M", [&] { return queue_.launch(kernels::vector_add, dc::Grid{kCount}, a_, b_, out_); });
    check("add", kCount, [&](int i) { return x_[i] + y_[i]; });
  }

  void matmul() {
    constexpr int kSide = 2048;
    time(
        "matmul, 2048 x 2048",
        [&] { return dc::gemm(queue_, a_.view(kSide, kSide), b_.view(kSide, kSide), out_.view(kSide, kSide)); }, 5);
    check("matmul", kSide * kSide, [&](int i) {
      return summed(kSide, [&](int k) { return x_[i / kSide * kSide + k] * y_[k * kSide + i % kSide]; });
    });
  }

  void reduction() {
    constexpr int kCount = 1'000'000;
    time("sum, 1M", [&] { return dc::reduce(queue_, a_.slice(0, kCount), out_); });
    check("sum", 1, [&](int) { return summed(kCount, [&](int k) { return x_[k]; }); });
  }

  void convolution() {
    constexpr int kHeight = 1080;
    constexpr int kWidth = 1920;
    time("5 x 5 convolution, 1920 x 1080", [&] {
      return dc::convolve(queue_, a_.slice(0, kHeight * kWidth), b_.slice(0, 25), out_,
                          {.input = {kHeight, kWidth}, .filter = {5, 5}, .padding = {2, 2}});
    });
    check("convolution", kHeight * kWidth, [&](int i) {
      return summed(25, [&](int k) {
        const int row = i / kWidth + k / 5 - 2;
        const int column = i % kWidth + k % 5 - 2;
        return row >= 0 && row < kHeight && column >= 0 && column < kWidth ? x_[row * kWidth + column] * y_[k] : 0;
      });
    });
  }

  void transform() {
    constexpr int kPoints = 262144;
    using Complex = std::complex<float>;
    time("FFT, 262,144", [&] {
      return dc::fft(queue_, dc::View<const Complex>{a_.region()}.slice(0, kPoints),
                     dc::View<Complex>{out_.region()}.slice(0, kPoints));
    });
    check("FFT", 2 * kPoints, [&](int i) {
      return summed(kPoints, [&](std::int64_t k) {
        const double turns = static_cast<double>(k * (i / 2) % kPoints) / kPoints;
        const auto term =
            std::complex<double>{x_[2 * k], x_[2 * k + 1]} * std::polar(1.0, -2 * std::numbers::pi * turns);
        return i % 2 == 0 ? term.real() : term.imag();
      });
    });
  }

  /// From the host's samples to the host's, with the earlier ones that the filter reaches.
  void audio() {
    constexpr int kBlock = 1024;
    constexpr int kTaps = 128;
    std::vector<float> filtered(kBlock);
    auto samples = queue_.buffer<float>(kBlock + kTaps - 1);
    const auto filter_block = [&] {
      dc::upload(queue_, std::span{x_}.first(samples.size()), samples);
      dc::convolve(queue_, samples, b_.slice(0, kTaps), out_, {.input = {1, kBlock + kTaps - 1}, .filter = {1, kTaps}});
      return dc::download(queue_, out_.slice(0, kBlock), filtered);
    };
    time("128-tap filter, 1,024 samples", filter_block, 1001);
    require(filtered == out_.slice(0, kBlock).to_vector(), "the audio filter");
    check("the audio filter", kBlock, [&](int i) { return summed(kTaps, [&](int k) { return x_[i + k] * y_[k]; }); });
  }

 private:
  template <class Term>
  static double summed(int count, const Term& term) {
    double sum = 0;
    for (int k = 0; k < count; ++k) sum += term(k);
    return sum;
  }

  void time(const std::string& name, const std::function<dc::Event()>& work, int rounds = 51) const {
    print({name + suffix_, kMilliseconds, {}, medians(rounds, {on_host([&] { work().wait(); })})[0]});
  }

  /// At about a hundred places.
  void check(const char* what, int count, const std::function<double(int)>& expected) const {
    const std::vector<float> found = out_.slice(0, count).to_vector();
    for (int i = count - 1; i >= 0; i -= count / 100 | 1) require(std::abs(found[i] - expected(i)) < 1e-3, what);
  }

  const std::string suffix_;
  const dc::Runtime runtime_;
  const dc::Queue queue_;
  const dc::Buffer<float> a_ = random_floats(queue_, 10'000'000, 1);
  const dc::Buffer<float> b_ = random_floats(queue_, 10'000'000, 2);
  const std::vector<float> x_ = a_.to_vector();
  const std::vector<float> y_ = b_.to_vector();
  dc::Buffer<float> out_ = queue_.buffer<float>(10'000'000);
};

void run_workloads(const char* device) {
  Workloads usual{device, true};
  usual.add();
  usual.reduction();
  usual.convolution();
  usual.transform();
  usual.audio();
  Workloads{device, false}.matmul();
  usual.matmul();
}

}  // namespace

void cpu_workloads() { run_workloads("cpu"); }

void cuda_workloads() { run_workloads("cuda"); }

}  // namespace bench
