#include <dotcompute/runtime.hpp>

#include <filesystem>
#include <iostream>

#include "cli/commands.hpp"
#include "cli/errors.hpp"
#include "cli/files.hpp"
#include "runtime/compiler_process.hpp"

namespace dc::cli {
namespace {

using Action = bundle::Request::Action;

Action action_for(Emit emit) {
  switch (emit) {
    case Emit::Bundle: return Action::Bundle;
    case Emit::Header: return Action::Header;
    case Emit::Ir: return Action::Ir;
    default: return Action::Assembly;
  }
}

std::vector<std::string> targets_for(Emit emit, const std::vector<std::string>& given) {
  if (emit == Emit::Bundle || emit == Emit::Header) return given.empty() ? std::vector<std::string>{"default"} : given;
  if (emit == Emit::Ir) {
    if (!given.empty()) throw UsageError{"--emit ir takes no --target: kernel IR is the same for all of them"};
    return {};
  }
  const bool ptx = emit == Emit::Ptx;
  if (given.empty()) return {ptx ? "sm_70" : "native"};
  if (given.size() > 1 || given[0] == "default" || given[0].starts_with("sm_") != ptx) {
    throw UsageError{ptx ? "--emit ptx needs one CUDA --target, such as sm_80; for a CPU use --emit asm"
                         : "--emit asm needs one CPU --target, such as avx2; for CUDA use --emit ptx"};
  }
  return given;
}

std::string default_output(const CompileCommand& command) {
  if (command.emit != Emit::Bundle) return "-";
  return std::filesystem::path{command.options.name}.stem().string() + ".dcb";
}

}  // namespace

void compile(const CompileCommand& command) {
  const std::string& path = command.options.name;
  bundle::Request request;
  request.action = action_for(command.emit);
  request.options = command.options;
  request.options.targets = targets_for(command.emit, command.options.targets);
  if (command.handle_namespace) {
    if (command.emit != Emit::Header) throw UsageError{"--namespace goes with --emit header"};
    request.handle_namespace = *command.handle_namespace;
  }
  request.input = read_file(path);
  if (is_bundle(path, request.input)) throw UsageError{"'" + path + "' is compiled already; give its source"};
  OutputFile output{command.output.value_or(default_output(command))};
  if (output.would_replace(path)) throw UsageError{"-o would overwrite the source file '" + path + "'"};

  const Options options = Runtime{}.options();
  const bundle::Reply reply = detail::CompilerProcess{options.compiler, options.compile_timeout}.send(request);
  std::cerr << reply.log;
  if (!reply.succeeded) throw std::runtime_error{"'" + path + "' does not compile"};
  output.write(reply.output);
  output.commit();
}

}  // namespace dc::cli
