#include <dotcompute/runtime.hpp>

#include <algorithm>
#include <filesystem>
#include <iostream>

#include "cli/commands.hpp"
#include "cli/errors.hpp"
#include "cli/files.hpp"
#include "cli/load_module.hpp"
#include "runtime/compiler_process.hpp"

namespace dc::cli {
namespace {

using Action = bundle::Request::Action;

/// Text that one target gives.
struct CodeKind {
  Emit emit;
  const char* flag;
  const char* device;
  const char* prefix;  ///< Of the names of its targets.
  const char* usual_target;
  const char* example;
};

constexpr CodeKind kCodeKinds[] = {{Emit::Ptx, "--emit ptx", "CUDA", "sm_", "sm_70", "sm_80"},
                                   {Emit::Msl, "--emit msl", "Metal", "msl", "msl-simd32", "msl"},
                                   {Emit::Opencl, "--emit opencl", "OpenCL", "opencl", "opencl", "opencl"},
                                   {Emit::Asm, "--emit asm", "CPU", "", "native", "avx2"},
                                   {Emit::Explanation, "--explain", "CPU", "", "native", "avx2"}};

Action action_for(Emit emit) {
  switch (emit) {
    case Emit::Bundle: return Action::Bundle;
    case Emit::Header: return Action::Header;
    case Emit::Ir: return Action::Ir;
    case Emit::Explanation: return Action::Explain;
    default: return Action::Assembly;
  }
}

std::vector<std::string> targets_for(Emit emit, const std::vector<std::string>& given) {
  if (emit == Emit::Bundle || emit == Emit::Header) return given.empty() ? std::vector<std::string>{"default"} : given;
  if (emit == Emit::Ir || emit == Emit::Signature) {
    if (given.empty()) return {};
    throw UsageError{emit == Emit::Ir ? "--emit ir takes no --target: kernel IR is the same for all of them"
                                      : "--emit signature takes no --target: signatures are the same for all of them"};
  }
  const auto kind = std::ranges::find(kCodeKinds, emit, &CodeKind::emit);
  if (given.empty()) return {kind->usual_target};
  const auto named =
      std::ranges::find_if(kCodeKinds, [&](const CodeKind& each) { return given[0].starts_with(each.prefix); });
  const bool is_other = std::string_view{named->device} != kind->device;
  if (given.size() > 1 || given[0] == "default" || is_other) {
    throw UsageError{std::string{kind->flag} + " needs one " + kind->device + " --target, such as " + kind->example +
                     (is_other ? std::string{"; for "} + given[0] + " use " + named->flag : "")};
  }
  return given;
}

std::string default_output(const CompileCommand& command) {
  if (command.emit != Emit::Bundle) return "-";
  return std::filesystem::path{command.options.name}.stem().string() + ".dcb";
}

std::string build(const CompileCommand& command, std::vector<std::string> targets) {
  const std::string& path = command.options.name;
  bundle::Request request;
  request.action = action_for(command.emit);
  request.options = command.options;
  request.options.targets = std::move(targets);
  if (command.handle_namespace) request.handle_namespace = *command.handle_namespace;
  request.input = read_file(path);
  if (is_bundle(path, request.input)) throw UsageError{"'" + path + "' is compiled already; give its source"};

  const Options options = Runtime{}.options();
  detail::CompilerProcess compiler{options.compiler, options.compile_timeout, options.compile_memory_limit};
  const bundle::Reply reply = compiler.send(request);
  if (!reply.succeeded) check_kernel_names(command.options, reply.log);
  std::cerr << reply.log;
  if (!reply.succeeded) throw std::runtime_error{"'" + path + "' does not compile"};
  return reply.output;
}

std::string signatures(const CompileOptions& options) {
  const Module module = load_module(Runtime{}, options);
  std::cerr << module.log();
  return to_json(module) + '\n';
}

}  // namespace

void compile(const CompileCommand& command) {
  const std::string& path = command.options.name;
  const std::vector<std::string> targets = targets_for(command.emit, command.options.targets);
  if (command.handle_namespace && command.emit != Emit::Header) throw UsageError{"--namespace goes with --emit header"};
  OutputFile output{command.output.value_or(default_output(command))};
  if (output.would_replace(path)) throw UsageError{"-o would overwrite the source file '" + path + "'"};
  output.write(command.emit == Emit::Signature ? signatures(command.options) : build(command, targets));
  output.commit();
}

}  // namespace dc::cli
