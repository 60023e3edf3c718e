#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <optional>
#include <system_error>

#include "cli/commands.hpp"
#include "cli/selftest/check.hpp"
#include "system/machine.hpp"

namespace dc::cli::selftest {
namespace {

/// An empty cache, so that everything is really compiled, and the user's own is left alone.
class ScratchFolder {
 public:
  ScratchFolder() {
    if (mkdtemp(path_.data()) == nullptr) {
      throw std::system_error{errno, std::generic_category(), "cannot create '" + path_ + "'"};
    }
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "dotcompute-selftest-XXXXXX";
};

struct Tally {
  int passed = 0;
  int failed = 0;
  int skipped = 0;
};

void describe(const DeviceInfo& info) {
  const auto has = [](bool is_present) { return is_present ? "yes" : "no"; };
  const Capabilities& can = info.capabilities;
  std::cout << text("\n", info.id, ": ", info.name, " (", info.vendor, "), ", info.driver, "\n  ", to_string(info.kind),
                    ", ", info.compute_units, " compute units, ", info.memory_bytes >> 20, " MiB ",
                    info.shares_host_memory ? "shared with the host" : "of its own", ", groups of ",
                    info.max_group_size, " items and ", info.max_shared_bytes >> 10, " KiB, targets ",
                    detail::listed(info.targets), "\n  double: ", has(can.doubles),
                    ", 64-bit atomics: ", has(can.atomics_64), ", memory order: ", has(can.memory_order), "\n");
  for (const auto& [name, value] : info.properties) std::cout << "  " << name << ": " << value << '\n';
}

void print_verdict(std::string_view verdict, std::string_view reason = {}) {
  std::cout << verdict << (reason.empty() ? "" : ": ");
  while (reason.ends_with('\n')) reason.remove_suffix(1);
  for (const char c : reason) std::cout << c << (c == '\n' ? "      " : "");
  std::cout << '\n';
}

/// As in an installation of the runtime alone. A compiler that the user has named must be there.
bool is_for_lack_of_compiler(const std::exception& error, const Options& options) {
  return options.compiler.empty() && dynamic_cast<const CompilationError*>(&error) != nullptr &&
         std::string_view{error.what()}.find("; install it there") != std::string_view::npos;
}

/// `subject` is dropped after a failure, which may have left its queue with an error or its device lost.
void run_check(const Check& check, std::optional<Subject>& subject, const Options& options, const std::string& id,
               Tally& tally) {
  // The name goes out first, in case the check hangs or ends the process.
  std::cout << "  " << std::left << std::setw(22) << check.name << std::flush;
  try {
    if (!subject) subject.emplace(options, id);
    check.run(*subject);
    subject->queue.wait();
    print_verdict("pass");
    ++tally.passed;
  } catch (const Skip& skip) {
    print_verdict("skip", skip.reason);
    ++tally.skipped;
  } catch (const std::exception& error) {
    const bool is_left_out = !check.has_ready_code && is_for_lack_of_compiler(error, options);
    print_verdict(is_left_out ? "skip" : "fail", is_left_out ? "dotcompute-compiler is not installed" : error.what());
    ++(is_left_out ? tally.skipped : tally.failed);
    subject.reset();
  }
}

/// The user's, less whatever could hide a fault of the device.
Options strict_options(Options options, const std::string& cache_folder) {
  options.use_environment = false;
  options.check = false;
  options.cache = {.directory = cache_folder};
  options.recovery.fallback_device.clear();
  return options;
}

}  // namespace
}  // namespace dc::cli::selftest

namespace dc::cli {

void run_selftest(const std::string& spec) {
  using namespace selftest;
  std::cout << "dotcompute " DOTCOMPUTE_VERSION ", built by compiler " __VERSION__ "\n"
            << system::operating_system() << ", " << system::processor_name() << '\n'
            << std::flush;
  const Runtime runtime;
  const std::vector<Device> devices = spec.empty() ? runtime.devices() : std::vector{runtime.device(spec)};
  for (const BackendInfo& backend : spec.empty() ? runtime.backends() : std::vector<BackendInfo>{}) {
    if (!backend.error.empty()) std::cout << backend.name << " has no device: " << backend.error << '\n';
  }
  require(!devices.empty(), "there is no device to check");

  const ScratchFolder cache;
  const Options options = strict_options(runtime.options(), cache.path());
  Tally tally;
  for (const Device& device : devices) {
    describe(device.info());
    std::optional<Subject> subject;
    for (const auto checks :
         {memory_checks(), launch_checks(), group_checks(), number_checks(), report_checks(), source_checks(),
          capability_checks(), algorithm_checks(), ring_checks(), metal_checks(device.info())}) {
      for (const Check& check : checks) run_check(check, subject, options, device.info().id, tally);
    }
  }
  std::cout << text("\n", tally.passed, " passed, ", tally.failed, " failed, ", tally.skipped, " skipped\n")
            << std::flush;
  require(tally.failed == 0, text(detail::counted(tally.failed, "check"), " failed"));
}

}  // namespace dc::cli
