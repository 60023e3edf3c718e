#include <dotcompute/dotcompute.hpp>

#include <algorithm>
#include <iostream>
#include <list>

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/crash_guard.hpp"
#include "cli/errors.hpp"
#include "cli/files.hpp"
#include "cli/load_module.hpp"
#include "cli/numbers.hpp"
#include "cli/report.hpp"

namespace dc::cli {
namespace {

Index3 parse_extent(std::string_view text) {
  std::vector<std::string_view> parts = split_at_commas(text);
  if (parts.size() > 3) throw UsageError{"at most three sizes are taken"};
  parts.resize(3, "1");
  return {parse_count(parts[0]), parse_count(parts[1]), parse_count(parts[2])};
}

Grid parse_grid(const RunCommand& command) {
  std::string flag = "--grid " + command.grid;
  try {
    const Index3 size = parse_extent(command.grid);
    const Grid grid{size.x, size.y, size.z};
    if (!command.group) return grid;
    flag = "--group " + *command.group;
    const Index3 group = parse_extent(*command.group);
    return grid.group(group.x, group.y, group.z);
  } catch (const std::runtime_error& error) {
    throw UsageError{flag + ": " + error.what()};
  }
}

Kernel find_kernel(const Module& module, const std::string& name) {
  try {
    return module.kernel(name);
  } catch (const ArgumentError& error) {
    throw UsageError{error.what()};
  } catch (const CompilationError& error) {
    throw std::runtime_error{"cannot run kernel '" + name + "'\n" + error.what()};
  }
}

Kernel pick_kernel(const Module& module, const RunCommand& command) {
  constexpr std::size_t kMostShown = 40;
  const std::vector<Kernel> kernels = module.kernels();
  const std::vector<RefusedKernel> refused = module.refused_kernels();
  const std::string& path = command.options.name;
  const std::size_t count = kernels.size() + refused.size();
  if (count == 0) {
    const char* mark = path.ends_with(".metal") ? "'kernel'" : path.ends_with(".cu") ? "__global__" : "DC_KERNEL";
    throw std::runtime_error{"'" + path + "' has no kernel; mark a function with " + mark};
  }
  // The compiler has picked it, and may spell its template arguments in another way.
  if (kernels.size() == 1 && count == 1 && path.ends_with(".cu") && module.name() == path) return kernels.front();
  if (!command.kernel.empty()) return find_kernel(module, command.kernel);
  if (count == 1) return find_kernel(module, kernels.empty() ? refused.front().name : kernels.front().name());
  std::string message = "'" + path + "' has " + std::to_string(count) + " kernels; pick one with --kernel:";
  for (std::size_t i = 0; i < std::min(count, kMostShown); ++i) {
    message += "\n  " + (i < kernels.size() ? describe(kernels[i].signature())
                                            : refused[i - kernels.size()].name + " (not supported)");
  }
  if (count > kMostShown) {
    message +=
        "\n  and " + std::to_string(count - kMostShown) + " more, which 'dotcompute compile --emit signature' lists";
  }
  throw UsageError{message};
}

struct Save {
  explicit Save(Assignment assignment) : parameter(assignment.parameter), file(std::move(assignment.value)) {}

  std::size_t parameter;
  OutputFile file;
};

std::list<Save> plan_saves(const Signature& signature, const RunCommand& command) {
  std::list<Save> saves;
  for (const std::string& word : command.saves) {
    const auto refuse = [&](const char* reason) { throw UsageError{"--save " + word + ": " + reason}; };
    if (word.find('=') == std::string::npos) refuse("say which buffer to write, as in --save PARAM=OUT.npy");
    const Save& save = saves.emplace_back(parse_assignment(signature, word));
    if (signature.parameters[save.parameter].kind != Parameter::Kind::Buffer) {
      refuse(signature.parameters[save.parameter].kind == Parameter::Kind::Value
                 ? "this parameter is a value, and only a buffer can be saved"
                 : "shared memory ends with its group, and only a buffer can be saved");
    }
    if (command.json && save.file.is_standard_output()) refuse("--json needs the standard output for itself");
    if (save.file.would_replace(command.options.name)) refuse("this would overwrite the kernel's own file");
    for (const Save& other : saves) {
      if (&other != &save && other.file.clashes_with(save.file)) refuse("another --save writes there too");
    }
  }
  return saves;
}

/// A kernel with its arguments in place. It borrows the arrays.
class Launch {
 public:
  Launch(const Runtime& runtime, const Device& device, const Kernel& kernel, const Grid& grid,
         const std::vector<npy::Array>& arrays, bool repeats)
      : queue_(device.queue()), kernel_(kernel), grid_(grid), buffers_(arrays.size()), originals_(arrays.size()) {
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      const Parameter& parameter = kernel.signature().parameters[i];
      const auto bytes = std::as_bytes(std::span{arrays[i].data});
      if (parameter.kind == Parameter::Kind::Value) {
        arguments_.push_back(Argument::bytes(bytes));
        continue;
      }
      const ElementType type{parameter.type.scalar, parameter.type.size};
      const std::vector<std::uint64_t>& shape = arrays[i].shape;
      if (parameter.kind == Parameter::Kind::Shared) {
        arguments_.push_back(Argument{shared<std::byte>(shape[0])}.holding(type));
        continue;
      }
      buffers_[i] = queue_.buffer<std::byte>(bytes).named(parameter.name);
      if (repeats && parameter.access == Access::ReadWrite) originals_[i] = runtime.buffer<std::byte>(bytes);
      Argument& argument = arguments_.emplace_back(Argument{buffers_[i]}.holding(type));
      if (parameter.rank == 2) argument = argument.view(shape[0], shape[1]);
      if (parameter.rank == 3) argument = argument.view(shape[0], shape[1], shape[2]);
    }
    queue_.wait();
  }

  /// Returns the kernel's milliseconds.
  double run() const {
    const Milliseconds time = queue_.time([&] { queue_.launch(kernel_, grid_, std::span{arguments_}); });
    queue_.wait();
    return time.count();
  }

  void read(std::size_t parameter, npy::Array& array) const {
    download(queue_, buffers_[parameter], std::as_writable_bytes(std::span{array.data})).wait();
  }

  /// Brings the kernel to its steady state, and returns the variant that it then runs, if any.
  std::optional<KernelVariant> tune() {
    kernel_.specialize(queue_.device());
    for (double spent = 0; spent < kLongestTuningMilliseconds;) {
      spent += run_again();
      const std::vector<KernelVariant> variants = kernel_.variants(queue_.device());
      if (variants.empty()) break;
      if (variants.back().state == KernelVariant::State::Settled) return variants.back();
    }
    return std::nullopt;
  }

  double median_of(int count) {
    std::vector<double> times(count);
    for (double& time : times) time = run_again();
    std::ranges::sort(times);
    return (times[(count - 1) / 2] + times[count / 2]) / 2;
  }

 private:
  static constexpr double kLongestTuningMilliseconds = 30000;

  /// Every run starts from the same input, or a kernel that works in place would drift to other work.
  double run_again() {
    for (std::size_t i = 0; i < buffers_.size(); ++i) {
      if (!originals_[i].empty()) copy(queue_, originals_[i], buffers_[i]);
    }
    return run();
  }

  Queue queue_;
  Kernel kernel_;
  Grid grid_;
  std::vector<Buffer<std::byte>> buffers_;  ///< By parameter, as `originals_` is.
  std::vector<Buffer<std::byte>> originals_;
  std::vector<Argument> arguments_;
};

bool output_is_taken(const RunCommand& command, const std::list<Save>& saves) {
  return command.json || std::ranges::any_of(saves, &OutputFile::is_standard_output, &Save::file);
}

/// A kernel's `printf` goes to whichever stream `printed` then points to, if any.
Options options_for(const RunCommand& command, std::ostream* const& printed) {
  // The environment is read first, since a flag outranks it.
  Options options = Runtime{}.options();
  options.use_environment = false;
  options.check = options.check || command.check;
  options.print = [&printed](std::string_view text) {
    if (printed != nullptr) *printed << text;
  };
  return options;
}

/// Fills in `saves`, but writes nothing.
Report run_kernel(const RunCommand& command, std::list<Save>& saves) {
  Grid grid = parse_grid(command);
  std::ostream* printed = nullptr;
  const Runtime runtime{options_for(command, printed)};
  const Device device = runtime.device(command.device);
  const Module module = load_module(runtime, command.options, command.kernel);
  std::cerr << module.log();
  const Kernel kernel = pick_kernel(module, command);
  const Signature& signature = kernel.signature();
  if (signature.ring) {
    throw UsageError{"'" + signature.name + "' is a ring kernel, which only a program with a dc::RingSystem can run"};
  }
  saves = plan_saves(signature, command);
  if (const auto [x, y, z] = signature.attributes.group_size; x != 0 && !grid.has_group()) grid = grid.group(x, y, z);
  if (signature.edge == Edge::RoundedUp && grid.has_group()) grid = grid.round_up();

  Report report{signature, device.info(), grid, load_arguments(signature, command.values, std::cerr),
                kernel.build(device)};
  Launch launch{runtime, device, kernel, grid, report.arrays, command.repeat > 0};
  blame_crashes_on(kernel.name());
  printed = output_is_taken(command, saves) ? &std::cerr : &std::cout;
  if (runtime.options().check) report.findings.emplace();
  try {
    report.first_ms = launch.run();
  } catch (const CheckError& error) {
    report.findings = error.findings();
    if (command.json) print_json(report);
    throw;
  }
  printed = nullptr;
  for (std::size_t i = 0; i < report.arrays.size(); ++i) {
    if (signature.parameters[i].is_output()) launch.read(i, report.arrays[i]);
  }
  report.repeat = command.repeat;
  if (command.repeat == 0) return report;
  report.variant = launch.tune();
  report.median_ms = launch.median_of(command.repeat);
  return report;
}

}  // namespace

void run(const RunCommand& command) {
  // The buffers and the runtime are freed before any file is touched, since that is when a spoiled heap shows.
  std::list<Save> saves;
  const Report report = run_kernel(command, saves);

  // What is sent down a pipe cannot be taken back, so the files' copies are made first.
  saves.sort([](const Save& a, const Save& b) { return a.file.is_file() && !b.file.is_file(); });
  for (Save& save : saves) save.file.write(npy::write_array(report.arrays[save.parameter]));
  for (Save& save : saves) save.file.commit();

  if (command.json) return print_json(report);
  print_summary(report, output_is_taken(command, saves) ? std::cerr : std::cout);
  if (saves.empty()) print_preview(report, std::cout);
}

}  // namespace dc::cli
