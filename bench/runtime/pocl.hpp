#pragma once

#include <memory>
#include <vector>

namespace bench {

/// A vector add on PoCL, through an OpenCL loader that is opened at run time.
class Pocl {
 public:
  /// Throws `Absent` if it is not installed.
  Pocl();
  ~Pocl();

  /// Builds a kernel that gives `a[i] + b[i] + offset`, and returns the seconds from its source to a kernel object.
  double build(int offset);
  /// Sets the arguments of that kernel, once for all launches.
  void bind(const std::vector<float>& a, const std::vector<float>& b);
  void launch_and_wait() const;
  std::vector<float> sum() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace bench
