/// Named stages, on the host and on devices, that run as a graph for one input or for a stream of them.
#pragma once

#include <dotcompute/detail/api.hpp>
#include <dotcompute/pipeline_result.hpp>
#include <dotcompute/port.hpp>
#include <dotcompute/query.hpp>
#include <dotcompute/runtime.hpp>
#include <dotcompute/stage.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <type_traits>
#include <utility>

namespace dc {

struct PipelineOptions {
  std::string name{};
  std::string id{};      ///< If empty, one is made up that no other pipeline of the process has.
  std::string device{};  ///< As for `Runtime::device`.
  /// Whether kernels are fused, also across recorded stages.
  bool fusion = true;
  /// Whether a value is dropped after its last reader, and temporaries share memory.
  bool memory_reuse = true;
  /// Whether independent recorded stages of one device share a graph.
  bool parallel_merging = true;
  /// Chooses what follows a failure. Without it, or if it throws, the run is aborted.
  std::function<ErrorAction(const StageError&)> on_error{};
  /// What it throws is logged. Neither of the two is called by two threads at once, so a slow one holds up every run.
  std::function<void(const PipelineEvent&)> on_event{};
};

struct PipelineRunOptions {
  std::stop_token stop{};
  /// How many stages may run at once, over a whole stream too. 0 for one to each processor, and at least 4.
  std::uint32_t max_concurrency = 0;
  /// For what the stages of one input hold at once through their contexts.
  std::optional<std::uint64_t> memory_limit{};
  /// How many inputs of a stream may have been taken and not yet given back.
  std::uint32_t in_flight = 4;
  /// In place of the pipeline's, for the stages that name none. Empty to keep that.
  std::string device{};
  /// Makes `ErrorAction::Continue` of what would be `Abort`.
  bool continue_on_error = false;
};

/// As an argument of a kernel stage: a new buffer with an element for each item, which the stage writes to the port.
template <Element T>
struct Created {
  Port<Buffer<T>> port;
};
template <Element T>
Created<T> created(const Port<Buffer<T>>& port) {
  return {port};
}

namespace detail {

template <class Given>
void declare_argument(StageBuilder& /*stage*/, const Given& /*constant*/) {}
template <class T>
void declare_argument(StageBuilder& stage, const Port<T>& port) {
  stage.reads(port);
}
template <class T>
void declare_argument(StageBuilder& stage, const Created<T>& output) {
  stage.writes(output.port);
}

template <class Given>
Given stage_argument(StageContext& /*context*/, const Grid& /*grid*/, const Given& constant) {
  return constant;
}
template <class T>
T stage_argument(StageContext& context, const Grid& /*grid*/, const Port<T>& port) {
  return context.get(port);
}
template <class T>
Buffer<T> stage_argument(StageContext& context, const Grid& grid, const Created<T>& output) {
  const Buffer<T> buffer = context.buffer<T>(grid.size().x * grid.size().y * grid.size().z, uninitialized);
  context.set(output.port, buffer);
  return buffer;
}

inline Kernel kernel_of(const Runtime& /*runtime*/, const Kernel& kernel) { return kernel; }
template <class NameOrHandle>
Kernel kernel_of(const Runtime& runtime, const NameOrHandle& kernel) {
  return runtime.kernel(kernel);
}

inline Grid stage_grid(StageContext& /*context*/, const Grid& grid) { return grid; }
inline Grid stage_grid(StageContext& context, const Port<Grid>& port) { return context.get(port); }
template <BufferRange B>
Grid stage_grid(StageContext& context, const Port<B>& port) {
  return Grid{context.get(port).size()};
}

}  // namespace detail

/// Copies refer to the same pipeline, which several threads may run at once. A run keeps to the stages as they were
/// when it began.
class DC_API Pipeline {
 public:
  using Function = std::function<void(StageContext&)>;

  explicit Pipeline(const Runtime& runtime, PipelineOptions options = {});
  Pipeline(const Pipeline&) = default;
  Pipeline& operator=(const Pipeline&) = default;

  const std::string& name() const;
  const std::string& id() const;

  /// What each run must be given, and what it gives back.
  template <class... T>
  void inputs(const Port<T>&... ports) const {
    add_ports({ports...}, false);
  }
  template <class... T>
  void outputs(const Port<T>&... ports) const {
    add_ports({ports...}, true);
  }

  /// A host stage: `function` does its work, and may wait.
  StageBuilder add(std::string name, Function function) const;
  /// `function` only records into `context.work()`, and cannot read buffers. Neighbours on one device share a graph,
  /// and so are fused, unless one has a limit, can trap, or records a host function.
  StageBuilder add_recorded(std::string name, Function function) const;
  StageBuilder add(std::string name, const std::shared_ptr<Stage>& stage) const;

  /// A recorded stage of one launch. `grid` is a `Grid`, a port of one, or the port of a buffer for an item to each
  /// element. An argument is a port, `dc::created(port)`, or what a launch takes, which is copied.
  template <Launchable K, class GridSource, class... Given>
  StageBuilder add_kernel(std::string name, const K& kernel, const GridSource& grid, const Given&... arguments) const {
    using Kept = std::conditional_t<std::is_convertible_v<const K&, std::string_view>, std::string, K>;
    StageBuilder stage =
        add_recorded(std::move(name), [kept = Kept{kernel}, grid, arguments...](StageContext& context) {
          const Grid items = detail::stage_grid(context, grid);
          context.work().launch(kept, items, detail::stage_argument(context, items, arguments)...);
        });
    if constexpr (!detail::ArgumentList<Given...>) {
      stage.expect_launch([kept = Kept{kernel}](const Runtime& runtime) { return detail::kernel_of(runtime, kept); },
                          sizeof...(Given));
    }
    detail::declare_argument(stage, grid);
    (detail::declare_argument(stage, arguments), ...);
    return stage;
  }

  /// A recorded stage that writes the rows of `build(query)`, where `query` is over the rows of `from`.
  template <Sequence From, Element Row, class Build>
  StageBuilder add_query(std::string name, const Port<From>& from, const Port<Counted<Row>>& to, Build build) const {
    const auto record = [from, to, build = std::move(build)](StageContext& context) {
      context.set(to, build(dc::query(context.work(), context.get(from))).to_buffer());
    };
    return add_recorded(std::move(name), record).reads(from).writes(to);
  }

  /// Every error and warning.
  PipelineValidation validate() const;

  /// Waits. A stage's failure is in the result. Throws `ArgumentError` if the pipeline is not valid, or the inputs are
  /// not those that it takes.
  PipelineResult run(PortValues inputs = {}, const PipelineRunOptions& options = {}) const;
  Future<PipelineResult> run_async(PortValues inputs, const PipelineRunOptions& options) const;
  Future<PipelineResult> run_async(PortValues inputs) const { return run_async(std::move(inputs), {}); }
  /// Runs for each input that `next` gives until it gives none or a stop is requested, several at once, and hands the
  /// results to `take` in their order. Both are called in this thread. A failed run does not end the stream.
  void stream(const std::function<std::optional<PortValues>()>& next, const std::function<void(PipelineResult)>& take,
              const PipelineRunOptions& options = {}) const;

  PipelineStatistics statistics() const;

 private:
  void add_ports(const std::vector<detail::AnyPort>& ports, bool are_outputs) const;

  std::shared_ptr<detail::PipelineState> state_;
};

}  // namespace dc
