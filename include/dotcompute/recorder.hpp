#pragma once

#include <dotcompute/api.hpp>
#include <dotcompute/argument.hpp>
#include <dotcompute/buffer.hpp>
#include <dotcompute/device.hpp>
#include <dotcompute/event.hpp>
#include <dotcompute/grid.hpp>
#include <dotcompute/handle.hpp>
#include <dotcompute/module.hpp>

#include <array>
#include <memory>
#include <span>
#include <type_traits>

namespace dc {
namespace detail {
class RecorderState;
struct Internals;

template <class... Given>
concept ArgumentList = sizeof...(Given) == 1 && (std::is_convertible_v<Given, std::span<const Argument>> && ...);
}  // namespace detail

/// Takes work for one device. A function that takes a `Recorder` serves every kind of one, such as a `Queue`.
///
/// Transfers, and the order between queues, follow from which buffers the work reads and writes.
class DC_API Recorder {
 public:
  Recorder(const Recorder&) = default;

  Device device() const;

  /// Launches a generated kernel and returns at once. A wrong argument is a compile error.
  ///
  /// For a span, pass a buffer, a view or a host range. With a host range the call waits, and the results are in the
  /// range when it returns. Numbers convert unless they are out of range, but never from floating point to integer.
  template <class... Parameters, class... Given>
  Event launch(Handle<Parameters...> kernel, const Grid& grid, Given&&... arguments) const {
    static_assert(sizeof...(Given) >= sizeof...(Parameters), "launch: too few arguments for this kernel");
    static_assert(sizeof...(Given) <= sizeof...(Parameters), "launch: too many arguments for this kernel");
    if constexpr (sizeof...(Given) == sizeof...(Parameters)) {
      const std::array<Argument, sizeof...(Given)> list{detail::typed_argument<Parameters>(arguments)...};
      return launch_embedded(*kernel.bundle, kernel.index, grid, list);
    } else {
      return {};
    }
  }

  /// The same for a kernel of a `Module`. A wrong argument is an `ArgumentError`.
  template <class... Given>
    requires(!detail::ArgumentList<Given...>)
  Event launch(const Kernel& kernel, const Grid& grid, Given&&... arguments) const {
    const std::array<Argument, sizeof...(Given)> list{detail::untyped_argument(arguments)...};
    return launch(kernel, grid, std::span<const Argument>{list});
  }

  /// The same for a list of arguments that is put together at run time.
  Event launch(const Kernel& kernel, const Grid& grid, std::span<const Argument> arguments) const;

 protected:
  explicit Recorder(std::shared_ptr<detail::RecorderState> state) : state_(std::move(state)) {}
  Recorder& operator=(const Recorder&) = default;

 private:
  friend struct detail::Internals;

  Event launch_embedded(const detail::EmbeddedBundle& bundle, std::uint32_t index, const Grid& grid,
                        std::span<const Argument> arguments) const;

  std::shared_ptr<detail::RecorderState> state_;
};

}  // namespace dc
