#pragma once

#include <sys/types.h>
#include <dotcompute/error.hpp>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <stop_token>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "bundle/descriptor.hpp"
#include "bundle/messages.hpp"
#include "runtime/cache/turns.hpp"

namespace dc::detail {

/// There is no program to run.
class MissingCompiler : public CompilationError {
 public:
  using CompilationError::CompilationError;
};

/// The client of `dotcompute-compiler serve`. The worker starts at the first request and is kept until this object
/// goes, or the process does. Requests from several threads take turns.
class CompilerProcess {
 public:
  /// An empty `program` is the compiler installed with this code. A limit of zero is none. Every worker gets the
  /// environment as it is now.
  explicit CompilerProcess(std::string program = {}, std::chrono::milliseconds timeout = {},
                           std::uint64_t memory_limit = 0);
  CompilerProcess(const CompilerProcess&) = delete;
  CompilerProcess& operator=(const CompilerProcess&) = delete;
  ~CompilerProcess();

  /// Source that does not compile is a reply that has not `succeeded`. Throws `CompilationError` if the compiler is
  /// absent, dies or passes a limit, and `CancelledError`; the next request starts a new one. An empty
  /// `working_directory` is the current one.
  bundle::Reply send(bundle::Request request, const std::stop_token& stop = {});
  /// Gives the next request a new worker, because files that this one has loaded have changed.
  void retire() { retired_ = true; }

  /// Tells compilers apart as far as that is possible without the disk. A reply's `inputs` do the rest.
  const bundle::Digest& identity() const { return identity_; }
  /// Of the worker's environment, as in `bundle::Inputs::variables`.
  std::string_view variable(std::string_view name) const;

 private:
  struct Failure {
    std::string words;
    Recovery recovery = Recovery::Unrecoverable;
  };

  std::string locate() const;
  bool is_fit() const;
  void start();
  bundle::Reply exchange(std::string_view message, const std::stop_token& stop);
  /// Returns how the worker ended.
  Failure end();

  std::string program_;
  const std::chrono::milliseconds timeout_;
  const std::uint64_t memory_limit_;
  std::vector<std::string> environment_;
  bundle::Digest identity_;
  std::atomic<bool> retired_ = false;

  Turns<std::monostate> turns_;  ///< Over the members below.
  pid_t owner_ = 0;              ///< The process that started the worker. A forked child leaves the worker alone.
  pid_t worker_ = 0;
  bundle::Dependency started_;  ///< The file that was run, which may be a script around the real compiler.
  bundle::Descriptor socket_;
  bundle::Descriptor errors_;  ///< A file in memory that takes the worker's standard error, and is its lifeline.
};

/// The current folder, or the root if that has been deleted.
std::string working_directory();

}  // namespace dc::detail
