#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "pipeline/gates.hpp"
#include "pipeline/layout.hpp"

namespace dc::detail {

/// What a `Pipeline` refers to.
class PipelineState {
 public:
  /// Marks the calling thread as being in a stage or a handler of the pipeline.
  class Inside {
   public:
    explicit Inside(const PipelineState& entered);
    Inside(const Inside&) = delete;
    Inside& operator=(const Inside&) = delete;
    ~Inside();

    const PipelineState* const pipeline;
    const Inside* const outer;
  };

  PipelineState(const Runtime& owner, PipelineOptions given);

  /// Calls `change(definition)`.
  template <class Change>
  void edit(Change change) {
    const std::lock_guard lock{mutex_};
    layouts_.clear();
    ++edition_;
    change(definition_);
  }
  /// Returns its place.
  std::size_t add(StageDefinition stage);
  PipelineValidation validate();
  /// Throws `ArgumentError` if the pipeline is not valid. An empty `device` stands for the pipeline's own.
  std::shared_ptr<PipelineLayout> layout(const std::string& device);

  /// Throws `ArgumentError` for a thread that would wait for itself.
  void check_not_inside() const;
  void tell(const PipelineEvent& event, const Device& device);
  ErrorAction decide(const StageError& error, const Device& device);

  void count(const PipelineResult& result);
  PipelineStatistics statistics();

  const Runtime runtime;
  const PipelineOptions options;
  const std::string label;  ///< "pipeline 'name'"
  Turnstiles turnstiles;    ///< One for each stage.

 private:
  std::mutex calling_;  ///< Held around the application's handlers.
  std::mutex mutex_;    ///< Over the rest.
  PipelineDefinition definition_;
  std::uint64_t edition_ = 0;
  std::map<std::string, std::shared_ptr<PipelineLayout>> layouts_;
  PipelineStatistics statistics_;
};

}  // namespace dc::detail
