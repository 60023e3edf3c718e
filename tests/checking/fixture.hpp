/// What the tests of printf and of checked mode share.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "support/device_test.hpp"

namespace dc::test {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

/// Has a runtime of its own, which keeps what kernels print.
class Reporting : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (!IsSkipped() && !HasFatalFailure()) restart(settings());
  }

  virtual Options settings() { return unchecked(); }

  Options unchecked() {
    Options own = options();
    if (!GetParam().target.empty()) own.targets = {GetParam().target};
    own.print = [this](std::string_view text) { printed.emplace_back(text); };
    return own;
  }

  /// Of the one kernel in `source`, whose first line is line 1.
  Kernel compile(const std::string& source, int level = 3) {
    CompileOptions options;
    options.optimization = level;
    return runtime().compile("#include <dotcompute/kernel.hpp>\n#line 1\n" + source, options).kernels().at(0);
  }

  std::vector<std::string> printed;
};

class Checking : public Reporting {
 protected:
  Options settings() override {
    Options own = unchecked();
    own.check = true;
    return own;
  }

  template <class... Arguments>
  std::vector<Finding> check(const Kernel& kernel, Grid grid, Arguments&&... arguments) {
    try {
      queue().launch(kernel, grid, std::forward<Arguments>(arguments)...).wait();
    } catch (const CheckError& error) {
      return error.findings();
    }
    return {};
  }
};

/// A checked build is the same for every vector width, so one configuration of a back end is enough.
inline std::vector<Configuration> configurations_named(const std::vector<std::string>& names) {
  std::vector<Configuration> all = configurations();
  std::erase_if(all, [&](const Configuration& each) { return std::ranges::find(names, each.name) == names.end(); });
  return all;
}

/// Matches a finding of a kind at a line, with all these parts in its message.
template <class... Parts>
auto found(Finding::Kind kind, int line, const Parts&... parts) {
  using ::testing::Field;
  return AllOf(Field(&Finding::kind, kind),
               Field(&Finding::message,
                     AllOf(::testing::StartsWith("kernels.cpp:" + std::to_string(line) + ":"), HasSubstr(parts)...)));
}

}  // namespace dc::test

namespace dc {
inline std::ostream& operator<<(std::ostream& out, const Finding& finding) { return out << finding.message; }
}  // namespace dc
