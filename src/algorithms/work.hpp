/// How the algorithms launch the kernels of src/kernels.
#pragma once

#include <dotcompute/recorder.hpp>

#include <string>
#include <string_view>
#include <vector>

#include "kernels/shapes.hpp"
#include "runtime/library_support.hpp"
#include "runtime/text.hpp"

namespace dc::detail {

/// How many rows there are: as many as the one `Index` in `count` says, or without that, `capacity`.
struct Extent {
  Index capacity = 0;
  Region count{};

  bool is_known() const { return count.size == 0; }
};

/// A job of kernels/base.hpp, and what it is made from.
struct Job {
  std::string type;
  std::size_t value_bytes = 0;
  int batch = 16;
  std::string definitions{};  ///< Of `type`, unless a header has it.
  std::string parameter_types{};
  std::vector<Argument> arguments{};

  void add(std::string_view parameter_type, Argument argument);
  void add_span(std::string_view element, const Region& region);
};

/// An instance of a kernel template. A job's type goes before the `arguments`, and its parameters' types after them.
struct Instance {
  std::string_view header;
  std::string_view kernel;
  std::string arguments{};
  const Job* job = nullptr;
};

/// The kernels that suit a device.
enum class Style : std::uint8_t {
  Chunks,   ///< An item works through many rows by itself, as a CPU's thread does best.
  Tiles,    ///< A group works on a tile together, and tiles meet between launches.
  Chained,  ///< Tiles also meet within a launch, which saves reading the rows twice.
};

constexpr Index parts_in(Index total, Index part) { return total / part + (total % part != 0 ? 1 : 0); }

/// A number of any type, from its bytes.
Argument number_argument(Scalar type, std::uint64_t bits);

class Work {
 public:
  /// `purpose` names the operation in errors. A rehearsal enqueues and compiles nothing.
  Work(const Recorder& recorder, std::string_view purpose, bool is_rehearsal = false);

  const Recorder& recorder() const { return recorder_; }
  const DeviceInfo& device() const { return device_; }
  std::string_view purpose() const { return purpose_; }
  bool is_rehearsal() const { return is_rehearsal_; }
  Style style() const { return style_; }
  /// Cores or multiprocessors.
  Index units() const;

  /// Throws `ArgumentError` if they are too many to count.
  std::size_t bytes_for(Index count, std::size_t element_size) const;
  Region scratch(Index count, std::size_t element_size) const;
  Event fill(const Region& to, std::uint8_t byte) const;
  Event copy(const Region& from, const Region& to) const;
  /// Nothing if the device has no library that takes the call.
  std::optional<Event> call(const Routine& routine, std::span<const Region> regions) const;
  /// An event for the work so far.
  Event nothing() const { return fill({}, 0); }

  /// A `Region` stands for a span of any type.
  template <class... Given>
  Event launch(const Instance& instance, const Grid& grid, const Given&... given) const {
    return launch_list(instance, grid, {argument(given)...});
  }

 private:
  static Argument argument(const Region& region) { return View<std::byte>{region}; }
  static Argument argument(const Argument& given) { return given; }
  Event launch_list(const Instance& instance, const Grid& grid, std::vector<Argument> arguments) const;

  const Recorder& recorder_;
  const DeviceInfo& device_;
  std::string_view purpose_;
  bool is_rehearsal_;
  Style style_;
  std::uint32_t first_node_;  ///< In a graph, its events stand for all nodes from here on.
};

/// A group for each tile.
inline Grid tile_grid(Index tiles) { return Groups{tiles}.group(library::kGroup); }
/// An item for each chunk. They lie along y, where the CPU hands them to threads one by one.
inline Grid chunk_grid(Index chunks) { return Grid{1, chunks}.group(1, 1); }

}  // namespace dc::detail
