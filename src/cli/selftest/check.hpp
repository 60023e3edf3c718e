#pragma once

#include <dotcompute/queue.hpp>
#include <dotcompute/runtime.hpp>

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/text.hpp"

namespace dc::cli::selftest {

using detail::text;

/// Thrown by a check that does not apply to the device. Any other exception is a failure.
struct Skip {
  std::string reason;
};

/// One device, under a runtime of its own.
struct Subject {
  Subject(const Options& options, const std::string& id);

  /// The same device under other options.
  Subject with(const Options& options) const { return {options, device.info().id}; }
  /// The kernel "k" of C++ source, to which the include of kernel.hpp is added.
  Kernel compile(std::string_view source) const;
  const Capabilities& capabilities() const { return device.info().capabilities; }
  /// A group that needs several subgroups, if the device allows one for this kernel.
  Index group_for(const Kernel& kernel) const;

  Runtime runtime;
  Device device;
  Queue queue;
};

struct Check {
  const char* name;
  void (*run)(const Subject& subject);
  bool has_ready_code = false;  ///< So it must pass without the compiler too.
};

std::span<const Check> memory_checks();
std::span<const Check> launch_checks();
std::span<const Check> group_checks();
std::span<const Check> number_checks();
std::span<const Check> report_checks();
std::span<const Check> source_checks();
std::span<const Check> capability_checks();
std::span<const Check> algorithm_checks();
std::span<const Check> ring_checks();
/// None for another back end.
std::span<const Check> metal_checks(const DeviceInfo& device);

void require(bool condition, const std::string& otherwise);

/// `{rule(0), ..., rule(count - 1)}`
template <class T, class Rule>
std::vector<T> tabulate(Index count, Rule rule) {
  std::vector<T> values;
  values.reserve(count);
  for (Index i = 0; i < count; ++i) values.push_back(static_cast<T>(rule(i)));
  return values;
}

template <class T>
void require_equal(std::string_view what, const std::vector<T>& found, const std::vector<T>& expected) {
  require(found.size() == expected.size(), text(what, ": ", found.size(), " elements for ", expected.size()));
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (found[i] != expected[i]) {
      require(false, text(what, ": element ", i, " is ", found[i], ", but the host has ", expected[i]));
    }
  }
}

/// The exception that `action` must throw.
template <class Expected, class Action>
Expected thrown_by(Action action, std::string_view otherwise) {
  try {
    action();
  } catch (const Expected& error) {
    return error;
  }
  throw std::runtime_error{std::string{otherwise}};
}

}  // namespace dc::cli::selftest
