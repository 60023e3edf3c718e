#include <dotcompute/fft.hpp>

#include <algorithm>
#include <bit>

#include "algorithms/checks.hpp"
#include "runtime/library_support.hpp"

namespace dc::detail {
namespace {

/// Twice this, rounded up to a power of two for a length with a large prime factor, still has 32 bits.
constexpr Index kMostPoints = Index{1} << 30;

/// Empty if the length has a prime factor above 7.
std::vector<int> radices_of(Index length) {
  std::vector<int> radices;
  for (const int radix : {8, 7, 5, 4, 3, 2}) {
    for (; length % radix == 0; length /= radix) radices.push_back(radix);
  }
  if (length != 1) radices.clear();
  return radices;
}

/// The fewest factors of at most `limit`, and as even as can easily be had.
std::vector<int> large_radices_of(Index length, Index limit) {
  for (std::size_t count = 1;; ++count) {
    std::vector<Index> radices(count, 1);
    Index left = length;
    for (const int prime : {7, 5, 3, 2}) {
      for (; left % prime == 0; left /= prime) *std::ranges::min_element(radices) *= prime;
    }
    if (std::ranges::max(radices) <= limit) return {radices.begin(), radices.end()};
  }
}

/// The middle one of three.
struct Axis {
  Index signals;
  Index length;
  Index inner;
};

struct Reshaping {
  Index from_width;
  Index to_width;
  bool from_real = false;
  bool to_real = false;
  double scale = 1;
  bool makes_hermitian = false;
};

class Fft {
 public:
  Fft(const Work& work, Transform transform, Index batch, Index height, Index width, double scale)
      : work_(work), transform_(transform), batch_(batch), height_(height), width_(width), scale_(scale) {}

  std::optional<Event> by_vendor(const Region& from, const Region& to) const {
    const dc_fft call{real_type_of(transform_.type),
                      transform_.is_real ? 1U : 0U,
                      transform_.is_inverse ? 1U : 0U,
                      height_,
                      width_,
                      batch_,
                      {},
                      {}};
    Region regions[] = {from, to};
    const bool spoils_source = transform_.is_real && transform_.is_inverse;
    if (spoils_source) {
      regions[0] = complexes(rows() * half_width());
      if (!vendor_takes(work_.recorder(), call, regions)) return std::nullopt;
      reshape(from, regions[0],
              {.from_width = half_width(), .to_width = half_width(), .scale = scale_, .makes_hermitian = true});
    }
    std::optional<Event> done = work_.call(call, regions);
    if (!done || spoils_source || scale_ == 1) return done;
    return reshape(to, to, {.from_width = width_, .to_width = width_, .scale = scale_});
  }

  Event by_kernels(const Region& from, const Region& to) const {
    if (transform_.is_real) return transform_.is_inverse ? to_real(from, to) : from_real(from, to);
    const Event last = along({rows(), width_, 1}, from, to, transform_.is_inverse, scale_);
    return height_ > 1 ? along({batch_, height_, width_}, to, to, transform_.is_inverse) : last;
  }

 private:
  Index rows() const { return batch_ * height_; }
  Index half_width() const { return width_ / 2 + 1; }
  Region complexes(Index count) const { return work_.scratch(count, 2 * std::size_t{size_of(transform_.type)}); }
  Instance instance(std::string_view kernel) const { return {"fft", kernel, std::string{to_string(transform_.type)}}; }

  Event reshape(const Region& from, const Region& to, const Reshaping& how) const {
    return work_.launch(instance("reshape"), Grid{how.to_width, rows()}, from, to, how.from_real, how.to_real,
                        how.from_width, width_, how.makes_hermitian ? height_ : 0, how.scale);
  }

  /// Rows of an even width are transformed as half as many complex numbers.
  Event from_real(const Region& from, const Region& to) const {
    Event last;
    if (width_ % 2 == 0) {
      const Region pairs = complexes(rows() * width_ / 2);
      along({rows(), width_ / 2, 1}, from, pairs, false);
      last = work_.launch(instance("untangle"), Grid{half_width(), rows()}, pairs, to, width_ / 2, false);
    } else {
      const Region whole = complexes(rows() * width_);
      reshape(from, whole, {.from_width = width_, .to_width = width_, .from_real = true});
      along({rows(), width_, 1}, whole, whole, false);
      last = reshape(whole, to, {width_, half_width()});
    }
    return height_ > 1 ? along({batch_, height_, half_width()}, to, to, false) : last;
  }

  Event to_real(const Region& from, const Region& to) const {
    const Region spectra = height_ > 1 ? complexes(rows() * half_width()) : from;
    if (height_ > 1) along({batch_, height_, half_width()}, from, spectra, true);
    if (width_ % 2 == 0) {
      work_.launch(instance("untangle"), Grid{width_ / 2, rows()}, spectra, to, width_ / 2, true);
      return along({rows(), width_ / 2, 1}, to, to, true, scale_);
    }
    const Region whole = complexes(rows() * width_);
    reshape(spectra, whole, {half_width(), width_});
    along({rows(), width_, 1}, whole, whole, true);
    return reshape(whole, to, {.from_width = width_, .to_width = width_, .to_real = true, .scale = scale_});
  }

  /// `from` may be `to`.
  Event along(const Axis& axis, const Region& from, const Region& to, bool inverse, double scale = 1) const {
    if (axis.length == 1) {
      const Index count = axis.signals * axis.inner;
      return work_.launch(instance("reshape"), Grid{count}, from, to, false, false, count, count, 0, scale);
    }
    std::vector<int> radices = radices_of(axis.length);
    if (radices.empty()) return as_convolution(axis, from, to, inverse, scale);
    const bool in_tiles = work_.style() != Style::Chunks;
    const int points = library::fft_points(size_of(transform_.type));
    // Unless it has whole rows, a group needs 8 neighbouring butterflies to use the memory's width.
    if (in_tiles)
      radices = large_radices_of(axis.length, axis.inner == 1 && axis.length <= points ? points : points / 8);
    const Index count = axis.signals * axis.length * axis.inner;
    const Region between[] = {complexes(radices.size() > 1 ? count : 0), complexes(radices.size() > 2 ? count : 0)};
    Event last;
    Index done = axis.inner;
    for (std::size_t pass = 0; pass < radices.size(); done *= radices[pass++]) {
      const bool is_last = pass + 1 == radices.size();
      const Index run = axis.length * axis.inner / radices[pass];
      const auto launch = [&](const Instance& kernel, const Grid& grid, const auto&... more) {
        last = work_.launch(kernel, grid, pass == 0 ? from : between[(pass + 1) % 2], is_last ? to : between[pass % 2],
                            pass == 0, is_last, inverse, run, done, axis.inner, scale, more...);
      };
      if (!in_tiles) {
        launch({"fft", "butterflies", text(to_string(transform_.type), ", ", radices[pass])},
               run < library::kLanes / 2 ? Grid{run * axis.signals} : Grid{run, axis.signals});
        continue;
      }
      const int columns = std::min(points / radices[pass], library::kMostFftColumns);
      const std::vector<int> small = radices_of(radices[pass]);
      std::uint32_t factors = 0;
      for (std::size_t i = 0; i < small.size(); ++i) factors |= static_cast<std::uint32_t>(small[i]) << (4 * i);
      launch(instance("butterfly_tiles"), tile_grid(parts_in(run * axis.signals, columns)), radices[pass], columns,
             factors);
    }
    return last;
  }

  Event as_convolution(const Axis& axis, const Region& from, const Region& to, bool inverse, double scale) const {
    const auto padded = static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(2 * axis.length - 1)));
    const Axis long_axis{axis.signals, padded, axis.inner};
    const Region none;
    const Region filter = complexes(padded);
    const Region signals = complexes(axis.signals * padded * axis.inner);
    const Instance chirp = instance("chirp");
    const Grid grid{padded * axis.inner, axis.signals};
    work_.launch(chirp, Grid{padded}, none, none, filter, axis.length, 0, 1, false, false,
                 1 / static_cast<double>(padded));
    along({1, padded, 1}, filter, filter, false);
    work_.launch(chirp, grid, from, none, signals, axis.length, axis.length, axis.inner, inverse, false, 1.0);
    along(long_axis, signals, signals, false);
    work_.launch(chirp, grid, signals, filter, signals, axis.length, padded, axis.inner, false, false, 1.0);
    along(long_axis, signals, signals, true);
    return work_.launch(chirp, Grid{axis.length * axis.inner, axis.signals}, signals, none, to, axis.length, padded,
                        axis.inner, false, inverse, scale);
  }

  const Work& work_;
  const Transform transform_;
  const Index batch_;
  const Index height_;
  const Index width_;
  const double scale_;
};

}  // namespace

Event fft(const Recorder& recorder, Transform transform, const Region& from, const Region& to,
          const FftOptions& options) {
  const Work work{recorder, transform.is_inverse ? "inverse_fft" : "fft"};
  const Role signal{transform.is_inverse ? to : from, "the signal"};
  const Role spectrum{transform.is_inverse ? from : to, "the spectrum"};
  const std::size_t complex_size = 2 * std::size_t{size_of(transform.type)};
  const auto points = static_cast<Index>(signal.region.size / (transform.is_real ? complex_size / 2 : complex_size));
  const Index height = options.height;
  if (height < 1 || options.width < 0) {
    throw ArgumentError{
        text(work.purpose(), ": a signal is to be ", height, " x ", options.width, ", but sizes must be positive")};
  }
  if (height > 1 && options.width == 0) {
    throw ArgumentError{text(work.purpose(), ": a height of ", height,
                             " needs a width; for signals of one dimension, write {.width = ", height, "}")};
  }
  const Index width = options.width != 0 ? options.width : std::max<Index>(points, 1);
  if (width > kMostPoints / height) {
    throw ArgumentError{
        text(work.purpose(), ": a signal is ", height, " x ", width, ", but it may have at most 2^30 points")};
  }
  if (points % (height * width) != 0) {
    throw ArgumentError{text(work.purpose(), ": ", label(signal.region, signal.name), " holds ",
                             counted(points, "element"), ", which is no whole number of signals of ", height, " x ",
                             width)};
  }
  const Index batch = points / (height * width);
  check_length(work, spectrum, complex_size, batch * height * (transform.is_real ? width / 2 + 1 : width),
               transform.is_real ? "with width / 2 + 1 for each row, the signal needs" : "the signal has");
  check_apart(work, {{is_same(from, to) && !transform.is_real ? Region{} : from, "the source"}},
              {{to, "the destination"}});
  if (batch == 0) return work.nothing();

  const double scale = transform.is_inverse && options.normalize ? 1 / static_cast<double>(height * width) : 1;
  const Fft plan{work, transform, batch, height, width, scale};
  const std::optional<Event> done = plan.by_vendor(from, to);
  return done ? *done : plan.by_kernels(from, to);
}

}  // namespace dc::detail
