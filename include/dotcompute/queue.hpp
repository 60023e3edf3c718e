#pragma once

#include <dotcompute/buffer.hpp>
#include <dotcompute/detail/api.hpp>
#include <dotcompute/event.hpp>
#include <dotcompute/recorder.hpp>

#include <array>
#include <concepts>
#include <functional>
#include <span>
#include <utility>

namespace dc {

class Graph;
struct GraphProfile;
struct GraphRunOptions;

/// Where `Queue::buffer` puts a new buffer.
enum class Memory : std::uint8_t {
  Device,   ///< In the memory that the device works in.
  Pinned,   ///< In host memory that the device copies from and to at full speed, without blocking.
  Unified,  ///< At one address for host and device, whose driver moves the pages: CUDA's managed memory.
};

/// Runs work on one device, in order, while the host goes on. Made by `Device::queue`; copies refer to the same queue.
/// Dropping a queue cancels nothing and does not wait, unless its device has many dropped queues that are still busy.
/// The device finishes their work before it goes itself.
class DC_API Queue : public Recorder {
 public:
  /// Blocks until all work so far is done. Throws as `Event::wait` does.
  void wait() const;
  /// An event for all work so far.
  Event mark() const;
  /// Makes later work wait for an event of any queue. Work that shares a buffer is ordered without this. For an event
  /// of another device, it is the calling thread that waits.
  void after(const Event& event) const;

  /// Enqueues a graph of this device, after the work so far and before later work. It returns at once, unless the graph
  /// has host functions, for which it waits. These need <dotcompute/graph.hpp>.
  Event run(const Graph& graph) const;
  Event run(const Graph& graph, const GraphRunOptions& options) const;
  /// The same in a thread of the library. Its place in the queue is not fixed, and the future is ready at its end.
  Future<void> run_async(const Graph& graph) const;
  Future<void> run_async(const Graph& graph, const GraphRunOptions& options) const;
  /// Runs a graph step by step, reads the clock around each, and waits.
  GraphProfile profile(const Graph& graph) const;
  GraphProfile profile(const Graph& graph, const GraphRunOptions& options) const;

  /// A new buffer whose elements go straight to this device. The range is free for reuse on return.
  template <Element T, HostRangeOf<T> Range>
  Buffer<T> buffer(Range&& elements) const {
    return Buffer<T>{upload_new(std::as_bytes(detail::host_span(elements)))};
  }
  template <HostRange Range>
  auto buffer(Range&& elements) const {
    return buffer<std::remove_const_t<detail::HostElement<Range>>, Range&>(elements);
  }
  template <Element T>
  Buffer<T> buffer(std::initializer_list<T> elements) const {
    return Buffer<T>{upload_new(std::as_bytes(detail::host_span(elements)))};
  }

  /// As `Runtime::buffer`, but the memory is allocated now. `Unified` is an `ArgumentError` on a device that has none.
  template <Element T>
  Buffer<T> buffer(detail::Integer count, Memory memory = Memory::Device) const {
    return Buffer<T>{allocate(count.value, sizeof(T), true, memory)};
  }
  template <Element T>
  Buffer<T> buffer(detail::Integer count, Uninitialized, Memory memory = Memory::Device) const {
    return Buffer<T>{allocate(count.value, sizeof(T), false, memory)};
  }
  /// Memory that the application has allocated on this device, as `Runtime::wrap` takes the host's. Work of other
  /// libraries on it must be done, or have gone to `native_handle()`.
  template <Element T>
  auto wrap(T* device_pointer, detail::Integer count) const {
    using Wrapped = std::conditional_t<std::is_const_v<T>, View<T>, Buffer<std::remove_const_t<T>>>;
    return Wrapped{borrow(device_pointer, count.value, sizeof(T))};
  }

  /// Starts to move the elements to this device, or to the host, ahead of their use.
  template <BufferRange B>
  Event prefetch(const B& buffer) const {
    return move_ahead(buffer.region(), false);
  }
  template <BufferRange B>
  Event prefetch_to_host(const B& buffer) const {
    return move_ahead(buffer.region(), true);
  }

  /// The vendor's queue, such as a `cudaStream_t`, for as long as this one lives. Null if the device has none. Waits
  /// know nothing of work that is given to it outside `native`.
  void* native_handle() const;
  /// Makes work of another library a command of this queue: calls `enqueue(native_handle(), pointer...)` with each
  /// buffer's address on the device. A const buffer is read and any other written. `enqueue` must not call DotCompute.
  template <class Enqueue, BufferRange... B>
    requires std::invocable<Enqueue&, void*, detail::BufferElement<B>*...>
  Event native(Enqueue&& enqueue, B&&... buffers) const {
    const std::array<detail::UsedRegion, sizeof...(B)> operands{
        detail::UsedRegion{&buffers.region(), !std::is_const_v<detail::BufferElement<B>>}...};
    return run_native(operands, [&](void* handle, void* const* pointers) {
      [&]<std::size_t... Place>(std::index_sequence<Place...>) {
        enqueue(handle, static_cast<detail::BufferElement<B>*>(pointers[Place])...);
      }(std::index_sequence_for<B...>{});
    });
  }

  /// Enqueues a reading of the device's clock.
  Timestamp timestamp() const;
  /// Calls `enqueue`, waits for what it gave this queue, and returns how long the device took over that.
  template <std::invocable Enqueue>
  Milliseconds time(Enqueue&& enqueue) const {
    const Timestamp start = timestamp();
    std::forward<Enqueue>(enqueue)();
    return timestamp().since(start);
  }

 private:
  friend struct detail::Internals;
  explicit Queue(std::shared_ptr<detail::RecorderState> state) : Recorder(std::move(state)) {}

  detail::Region upload_new(std::span<const std::byte> bytes) const;
  detail::Region allocate(Index count, std::size_t element_size, bool zeroed, Memory memory) const;
  detail::Region borrow(const void* pointer, Index count, std::size_t element_size) const;
  Event move_ahead(const detail::Region& region, bool to_host) const;
  Event run_native(std::span<const detail::UsedRegion> operands,
                   const std::function<void(void*, void* const*)>& enqueue) const;
};

}  // namespace dc
