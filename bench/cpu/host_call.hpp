#pragma once

#include <functional>
#include <span>
#include <stdexcept>
#include <vector>

#include "contest.hpp"

namespace bench {

/// One problem's arguments for a peer whose kernels are C functions. Copies refer to the same arrays.
class HostCall {
 public:
  explicit HostCall(const Problem& problem) : problem_(&problem) {
    arrays_.reserve(problem.inputs.size() + problem.expected.size());
    for (const Array& input : problem.inputs) arrays_.push_back(input.clone());
    for (const Array& expected : problem.expected) arrays_.emplace_back(expected.size()).clear();
  }

  /// Calls `function` with `first` and then the problem's arguments.
  template <class... First>
  void operator()(void* function, First... first) const {
    pass_arrays<0>(function, first...);
  }

  /// The trial in which `launch` runs the kernel on these arguments.
  Trial trial(const std::function<void()>& launch) const {
    return {[=] { return wall_milliseconds(launch); },
            [launch, &problem = *problem_, arrays = arrays_] {
              const std::span outputs = std::span{arrays}.subspan(problem.inputs.size());
              for (const Array& output : outputs) output.clear();
              launch();
              for (std::size_t i = 0; i < outputs.size(); ++i) check_output(problem, i, outputs[i].data());
            }};
  }

 private:
  template <std::size_t kPassed, class... Known>
  void pass_arrays(void* function, Known... known) const {
    if (kPassed == arrays_.size()) return pass_scalars<0>(function, known...);
    if constexpr (kPassed < 5) return pass_arrays<kPassed + 1>(function, known..., arrays_[kPassed].data());
    throw std::logic_error{problem_->name + " has too many arrays"};
  }

  template <std::size_t kPassed, class... Known>
  void pass_scalars(void* function, Known... known) const {
    if (kPassed == problem_->scalars.size()) return reinterpret_cast<void (*)(Known...)>(function)(known...);
    if constexpr (kPassed < 3) {
      const Scalar& next = problem_->scalars[kPassed];
      if (const int* value = std::get_if<int>(&next)) return pass_scalars<kPassed + 1>(function, known..., *value);
      return pass_scalars<kPassed + 1>(function, known..., std::get<float>(next));
    }
    throw std::logic_error{problem_->name + " has too many scalars"};
  }

  const Problem* problem_;
  std::vector<Array> arrays_;  ///< The inputs, then the outputs.
};

}  // namespace bench
