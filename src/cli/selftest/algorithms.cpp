/// The library's own kernels, and the vendor's libraries behind them.
#include <dotcompute/algorithms.hpp>
#include <dotcompute/fft.hpp>
#include <dotcompute/gemm.hpp>
#include <dotcompute/query.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cli/selftest/check.hpp"

namespace dc::cli::selftest {
namespace {

std::vector<int> scattered_numbers() {
  return tabulate<int>(40000, [](Index i) { return i * 7919 % 1001 - 500; });
}

void scans_and_sorts(const Subject& subject) {
  std::vector<int> expected = scattered_numbers();
  auto values = subject.queue.buffer(expected);
  sort(subject.queue, values);
  std::ranges::sort(expected);
  require_equal("sorted numbers", values.to_vector(), expected);
  inclusive_scan(subject.queue, values, values);
  std::inclusive_scan(expected.begin(), expected.end(), expected.begin());
  require_equal("their running sums", values.to_vector(), expected);
}

void queries(const Subject& subject) {
  std::vector<int> expected = scattered_numbers();
  const auto positive = query(subject.queue, subject.queue.buffer(expected)).where([](auto x) { return x > 0; });
  std::erase_if(expected, [](int x) { return x <= 0; });
  require_equal("filtered rows", positive.to_vector(), expected);
  require(positive.sum() == std::accumulate(expected.begin(), expected.end(), 0), "their sum is wrong");
}

void matrix_products(const Subject& subject) {
  constexpr Index kRows = 12;
  constexpr Index kColumns = 20;
  constexpr Index kDepth = 9;
  const std::vector<float> numbers = tabulate<float>(kDepth * kColumns, [](Index i) { return i % 7 - 3; });
  const auto expected = tabulate<float>(kRows * kColumns, [&](Index i) {
    float sum = 0;
    for (Index k = 0; k < kDepth; ++k) sum += numbers[k * kRows + i / kColumns] * numbers[k * kColumns + i % kColumns];
    return 2 * sum;
  });
  for (const bool with_library : {true, false}) {
    Options options = subject.runtime.options();
    options.vendor_libraries = with_library;
    const Queue queue = subject.with(options).queue;
    const auto factors = queue.buffer(numbers);
    auto product = queue.buffer(std::vector(kRows * kColumns, NAN));
    gemm(queue, factors.view(kDepth, kRows), factors.view(kDepth, kColumns), product.view(kRows, kColumns),
         {.alpha = 2, .transpose_a = true});
    require_equal(with_library ? "a product" : "a product without the vendor's library", product.to_vector(), expected);
  }
}

void fourier_transforms(const Subject& subject) {
  constexpr Index kLength = 120;
  auto spectrum = subject.queue.buffer<float2>(kLength / 2 + 1);
  fft(subject.queue, subject.queue.buffer(tabulate<float>(kLength, [](Index i) { return i % 4 == 0; })), spectrum);
  const std::vector<float2> found = spectrum.to_vector();
  require_equal("the spectrum of a comb",
                tabulate<float>(kLength / 2 + 1, [&](Index k) { return std::round(found[k].x); }),
                tabulate<float>(kLength / 2 + 1, [](Index k) { return k % 30 == 0 ? 30 : 0; }));
}

constexpr Check kAlgorithmChecks[] = {{"scans and sorts", scans_and_sorts, true},
                                      {"queries", queries},
                                      {"matrix products", matrix_products},
                                      {"Fourier transforms", fourier_transforms}};

}  // namespace

std::span<const Check> algorithm_checks() { return kAlgorithmChecks; }

}  // namespace dc::cli::selftest
