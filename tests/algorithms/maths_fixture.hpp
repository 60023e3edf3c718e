#pragma once

#include <functional>

#include "algorithms/data.hpp"

namespace dc::test {

class MathsTest : public DeviceTest {
 protected:
  /// Calls `check(runtime, queue)` with the vendor's libraries, and with the portable kernels alone.
  void both_ways(const std::function<void(const Runtime&, const Queue&)>& check) {
    {
      SCOPED_TRACE("with the vendor's libraries");
      check(runtime(), queue());
    }
    if (GetParam().backend == "opencl" || GetParam().backend == "discrete") return;  // They have none.
    SCOPED_TRACE("with the portable kernels");
    const Runtime portable{options_with([](Options& changed) {
      changed.vendor_libraries = false;
      if (!GetParam().target.empty()) changed.targets = {GetParam().target};
    })};
    check(portable, portable.device(GetParam().device()).queue());
  }

  /// How often `action(runtime, queue)` gives work to a vendor's library.
  static int vendor_calls(bool allowed, const std::function<void(const Runtime&, const Queue&)>& action) {
    const auto calls = std::make_shared<int>();
    const Runtime logged{options_with([&](Options& changed) {
      changed.vendor_libraries = allowed;
      changed.log_levels = {{LogComponent::Kernel, LogLevel::Debug}};
      changed.log_sink = [calls](const LogRecord& record) {
        if (record.message.find("the vendor's library") != std::string_view::npos) ++*calls;
      };
    })};
    const Queue own = logged.device(GetParam().device()).queue();
    action(logged, own);
    own.wait();
    return *calls;
  }
};

}  // namespace dc::test
