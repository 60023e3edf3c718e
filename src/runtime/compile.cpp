/// The members of `Runtime` that make modules.
#include <dotcompute/error.hpp>
#include <dotcompute/runtime.hpp>

#include "runtime/internals.hpp"
#include "runtime/module_state.hpp"
#include "runtime/runtime_state.hpp"

namespace dc {
namespace {

using detail::Internals;
using detail::text;

bundle::Reply ask_compiler(detail::Services& services, bundle::Request::Action action, std::string_view source,
                           const CompileOptions& options) {
  services.fork_guard.check();
  if (options.optimization < 0 || options.optimization > 3) {
    throw ArgumentError{text("compile: the optimization level is ", options.optimization, "; it must be 0 to 3")};
  }
  services.log(LogComponent::Compiler, LogLevel::Debug, "compiling '", options.name, "'");
  bundle::Request request;
  request.action = action;
  request.input = source;
  request.options = options;
  return services.compiler.send(std::move(request));
}

}  // namespace

Module Runtime::compile(std::string_view source, const CompileOptions& options, const std::stop_token& /*stop*/) const {
  bundle::Reply reply = ask_compiler(*state_->services, bundle::Request::Action::Bundle, source, options);
  if (!reply.succeeded) {
    throw CompilationError{text("cannot compile '", options.name, "'"), std::move(reply.log), std::string{source}};
  }
  return Internals::make<Module>(std::make_shared<detail::ModuleState>(reply.output, std::move(reply.log)));
}

Validation Runtime::validate(std::string_view source, const CompileOptions& options) const {
  bundle::Reply reply = ask_compiler(*state_->services, bundle::Request::Action::Validate, source, options);
  return {reply.succeeded, std::move(reply.log)};
}

Module Runtime::load(std::span<const std::byte> bundle) const {
  const std::string_view bytes{reinterpret_cast<const char*>(bundle.data()), bundle.size()};
  return Internals::make<Module>(std::make_shared<detail::ModuleState>(bytes));
}

}  // namespace dc
