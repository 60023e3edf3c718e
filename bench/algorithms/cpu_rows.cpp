/// The algorithms on the CPU, beside the parallel STL.
#include <algorithm>
#include <numeric>

#include "parallel_stl.hpp"
#include "rows.hpp"

namespace bench {
namespace {

class CpuAlgorithms {
 public:
  explicit CpuAlgorithms(int power) : suffix_(", 2^" + std::to_string(power)), length_(std::size_t{1} << power) {}

  void run() {
    reductions();
    scans();
    selections();
    sorts();
  }

 private:
  using Call = std::function<void()>;

  void compare(
      const std::string& name, const char* peer, const Call& ours, const Call& theirs, int rounds = 21,
      const Call& prepare = [] {}) const {
    const auto waited = [&] {
      ours();
      queue_.wait();
    };
    // A single short call would mostly time how the workers get from one contestant's arena to the other's.
    const int calls = rounds > 5 ? static_cast<int>(std::max<std::size_t>((1 << 25) / length_, 1)) : 1;
    const auto times = medians(rounds, {on_host(waited, calls, prepare), on_host(theirs, calls, prepare)});
    print({name + suffix_, kMilliseconds, {Target::TimesFaster, 1}, times[0], times[1], peer});
    prepare();
    waited();
    theirs();
  }

  void reductions() {
    float theirs = 0;
    compare("sum", "std::reduce", [&] { dc::reduce(queue_, floats_, results_); }, [&] { theirs = stl::sum(host_); });
    const double exact = std::accumulate(host_.begin(), host_.end(), 0.0);
    require(std::abs(results_.get(0) - exact) < 0.01 && std::abs(theirs - exact) < 1, "sum");
    compare(
        "min", "std::reduce", [&] { dc::reduce(queue_, floats_, results_, dc::Min{}); },
        [&] { theirs = stl::min(host_); });
    require(results_.get(0) == theirs, "min");
    std::ptrdiff_t place = 0;
    compare(
        "argmin", "std::min_element", [&] { dc::argmin(queue_, floats_, count_); },
        [&] { place = stl::argmin(host_); });
    require(count_.get(0) == place, "argmin");
    std::uint32_t bits = 0;
    compare(
        "user's reduce", "std::reduce",
        [&] { dc::reduce(queue_, words_, word_results_, dc::Fold{0U, [](auto a, auto b) { return a ^ b; }}); },
        [&] { bits = stl::bit_xor(host_words_); });
    require(word_results_.get(0) == bits, "the user's reduce");
  }

  void scans() {
    std::vector<std::uint32_t> sums(length_);
    compare(
        "integer scan", "std::inclusive_scan", [&] { dc::inclusive_scan(queue_, words_, word_results_); },
        [&] { stl::scan(host_words_, sums.data()); });
    require(word_results_.to_vector() == sums, "the integer scan");
    compare(
        "float scan", "std::inclusive_scan", [&] { dc::inclusive_scan(queue_, floats_, results_); },
        [&] { stl::scan(host_, theirs_.data()); });
    require(std::ranges::equal(results_.read(), theirs_, [](float a, float b) { return std::abs(a - b) < 1; }),
            "the float scan");
  }

  void selections() {
    std::ptrdiff_t kept = 0;
    compare(
        "copy_if of half", "std::copy_if",
        [&] { dc::copy_if(queue_, floats_, results_, count_, [](auto x) { return x > 0; }); },
        [&] { kept = stl::select_positive(host_, theirs_.data()); });
    require(std::ranges::equal(results_.slice(0, count_.get(0)).read(), std::span{theirs_}.first(kept)), "select");
    const std::span best = std::span{theirs_}.first(100);
    compare(
        "top 100", "std::partial_sort_copy", [&] { dc::top_k(queue_, floats_, results_.slice(0, 100)); },
        [&] { stl::top_k(host_, best); }, 5);
    require(std::ranges::equal(results_.slice(0, 100).read(), best), "top_k");
    std::array<std::uint32_t, 256> counts{};
    compare(
        "histogram", "std::for_each over parts",
        [&] { dc::histogram(queue_, floats_, word_results_.slice(0, 256), -1, 1); },
        [&] { stl::histogram(host_, counts); });
    require(std::ranges::equal(word_results_.slice(0, 256).read(), counts), "histogram");
  }

  void sorts() {
    std::vector<std::pair<float, std::uint32_t>> pairs(length_);
    const auto refill = [&] {
      dc::copy(queue_, floats_, results_);
      dc::copy(queue_, words_, word_results_).wait();
      theirs_ = host_;
      for (std::size_t i = 0; i < length_; ++i) pairs[i] = {host_[i], host_words_[i]};
    };
    compare("sort", "std::sort", [&] { dc::sort(queue_, results_); }, [&] { stl::sort(theirs_); }, 3, refill);
    require(results_.to_vector() == theirs_, "sort");
    compare(
        "sort pairs", "std::stable_sort", [&] { dc::sort(queue_, results_, word_results_); },
        [&] { stl::stable_sort(pairs); }, 3, refill);
    require(std::ranges::equal(word_results_.read(), pairs, {}, {}, [](const auto& pair) { return pair.second; }),
            "sorted pairs");
  }

  const std::string suffix_;
  const std::size_t length_;
  const dc::Runtime runtime_;
  const dc::Queue queue_ = queue_on(runtime_, "cpu");
  const dc::Buffer<float> floats_ = random_floats(queue_, static_cast<dc::Index>(length_));
  const dc::View<const std::uint32_t> words_{floats_.region()};
  const std::vector<float> host_ = floats_.to_vector();
  const std::vector<std::uint32_t> host_words_ = words_.to_vector();
  std::vector<float> theirs_ = host_;
  dc::Buffer<float> results_ = queue_.buffer<float>(length_);
  dc::Buffer<std::uint32_t> word_results_ = queue_.buffer<std::uint32_t>(length_);
  dc::Buffer<dc::Index> count_ = queue_.buffer<dc::Index>(1);
};

}  // namespace

void cpu_algorithms() {
  for (const int power : {20, 25}) CpuAlgorithms{power}.run();
}

}  // namespace bench
