#pragma once

#include <sys/types.h>

#include <chrono>
#include <mutex>
#include <string>

#include "bundle/messages.hpp"

namespace dc::detail {

/// The client of `dotcompute-compiler serve`. The worker starts at the first request and is kept until this object
/// goes. Requests from several threads take turns.
class CompilerProcess {
 public:
  /// An empty `program` is the compiler installed with this code. A `timeout` of zero is no limit.
  explicit CompilerProcess(std::string program = {}, std::chrono::milliseconds timeout = {},
                           std::uint64_t memory_limit = 0);
  CompilerProcess(const CompilerProcess&) = delete;
  CompilerProcess& operator=(const CompilerProcess&) = delete;
  ~CompilerProcess();

  /// Source that does not compile is a reply that has not `succeeded`. Throws `CompilationError` if the compiler is
  /// absent, crashes or runs out of time; the next request starts a new one. An empty `working_directory` is the
  /// current one.
  bundle::Reply send(bundle::Request request);

 private:
  void start();
  /// Returns how the worker ended, in words.
  std::string stop();

  std::string program_;
  std::chrono::milliseconds timeout_;
  std::mutex mutex_;
  pid_t owner_ = 0;  ///< The process that started the worker. A forked child leaves the worker alone.
  pid_t worker_ = 0;
  int socket_ = -1;
  int errors_ = -1;  ///< A file in memory that takes the worker's standard error.
};

}  // namespace dc::detail
