/// One stage of a pipeline: how it is declared, and what it has while it runs.
#pragma once

#include <dotcompute/buffer.hpp>
#include <dotcompute/detail/api.hpp>
#include <dotcompute/future.hpp>
#include <dotcompute/port.hpp>
#include <dotcompute/queue.hpp>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace dc {
namespace detail {
class PipelineState;
class StageRun;
}  // namespace detail

class Runtime;

/// What a stage gets each time that it runs. It lasts only for that call, and serves one thread at a time.
class DC_API StageContext {
 public:
  StageContext(const StageContext&) = delete;
  StageContext& operator=(const StageContext&) = delete;

  /// A port that the stage has not declared is an `ArgumentError`, and so is leaving one that it writes unset.
  template <class T>
  const T& get(const Port<T>& port) const {
    return *std::any_cast<T>(&find(port));
  }
  template <class T>
  void set(const Port<T>& port, std::type_identity_t<T> value) {
    put(port, detail::shared_value<T>(std::move(value)));
  }

  /// Of a recorded stage, a graph; else `queue()`.
  const Recorder& work();
  /// On the stage's device. The stage ends when its work does. A recorded stage has none.
  const Queue& queue();
  Device device() const;

  /// As `Queue::buffer`, but it counts towards the memory limits for as long as it lives. In a recorded stage one that
  /// is made from a count is a temporary, unless something outside the graph keeps it.
  template <Element T>
  Buffer<T> buffer(detail::Integer count) {
    return Buffer<T>{allocate_zeros(count.value, sizeof(T))};
  }
  template <Element T>
  Buffer<T> buffer(detail::Integer count, Uninitialized) {
    return Buffer<T>{allocate(count.value, sizeof(T))};
  }
  template <Element T, HostRangeOf<T> Range>
  Buffer<T> buffer(Range&& elements) {
    return Buffer<T>{upload(std::as_bytes(detail::host_span(elements)))};
  }
  template <HostRange Range>
  auto buffer(Range&& elements) {
    return buffer<std::remove_const_t<detail::HostElement<Range>>, Range&>(elements);
  }
  template <Element T>
  Buffer<T> buffer(std::initializer_list<T> elements) {
    return Buffer<T>{upload(std::as_bytes(detail::host_span(elements)))};
  }
  /// Counts memory of the stage's own until it returns. Throws `OutOfMemoryError` beyond a limit, as `buffer` does.
  void reserve(std::uint64_t bytes);

  /// Is requested when the stage's time is up, or its run is cancelled or aborted. A stage that has taken the token
  /// and returns after that may have cut its work short, so what it has written is dropped.
  std::stop_token stop() const;
  /// Adds to a figure in the stage's metrics.
  void metric(const std::string& name, double value);

  const std::string& name() const;
  const std::map<std::string, std::string>& metadata() const;
  /// From 1.
  std::uint32_t attempt() const;
  /// Of the input in its stream, from 0.
  std::uint64_t index() const;

 private:
  friend class detail::StageRun;
  explicit StageContext(detail::StageRun& run) : run_(run) {}

  const std::any& find(const detail::AnyPort& port) const;
  void put(const detail::AnyPort& port, detail::SharedValue value);
  detail::Region allocate(Index count, std::size_t element_size);
  detail::Region allocate_zeros(Index count, std::size_t element_size);
  detail::Region upload(std::span<const std::byte> bytes);

  detail::StageRun& run_;
};

/// Declares more about a stage that has been added. Mistakes are found by `Pipeline::validate`.
class DC_API StageBuilder {
 public:
  /// A stage runs after those that write what it reads.
  template <class... T>
  StageBuilder& reads(const Port<T>&... ports) {
    return add_ports({ports...}, false);
  }
  template <class... T>
  StageBuilder& writes(const Port<T>&... ports) {
    return add_ports({ports...}, true);
  }
  /// A dependency without a port.
  StageBuilder& after(std::string stage);
  /// As for `Runtime::device`. Without it, the pipeline's.
  StageBuilder& device(std::string spec);
  /// Lets it run beside the other parallel stages of its run, and for several inputs at once. Any other stage takes
  /// the inputs one at a time, in order, and if it is a host stage, runs beside no host stage of its run.
  StageBuilder& parallel(bool is_parallel = true);
  /// For each attempt. Its stop token is requested then, and it fails with `TimeoutError` when it returns.
  StageBuilder& timeout(Duration time);
  /// For what it holds at once through its context.
  StageBuilder& memory_limit(std::uint64_t bytes);
  StageBuilder& metadata(std::string key, std::string value);

 private:
  friend class Pipeline;
  StageBuilder(std::shared_ptr<detail::PipelineState> pipeline, std::size_t stage)
      : pipeline_(std::move(pipeline)), stage_(stage) {}

  StageBuilder& add_ports(const std::vector<detail::AnyPort>& ports, bool are_written);
  /// Has validation check that the kernel exists, and takes so many arguments.
  void expect_launch(std::function<Kernel(const Runtime&)> find, std::size_t arguments);

  std::shared_ptr<detail::PipelineState> pipeline_;
  std::size_t stage_;
};

struct StageProblems {
  std::vector<std::string> errors{};
  std::vector<std::string> warnings{};
};

/// A stage as a class of the application's.
class Stage {
 public:
  Stage() = default;
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  virtual ~Stage() = default;

  /// Whether `run` only records, as the function of `Pipeline::add_recorded` does.
  virtual bool is_recorded() const { return false; }
  /// Is called once, when the stage is added.
  virtual void declare(StageBuilder& /*stage*/) const {}
  virtual StageProblems validate() const { return {}; }
  virtual void run(StageContext& context) = 0;
};

}  // namespace dc
