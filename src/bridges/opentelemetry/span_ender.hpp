#pragma once

#include <opentelemetry/trace/span.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <thread>

#include "bridges/opentelemetry/api.hpp"

namespace dc::detail::otel {

/// Ends spans in a thread of its own, since a provider may export each as it ends.
class SpanEnder {
 public:
  explicit SpanEnder(std::size_t capacity) : capacity_(capacity) {}
  SpanEnder(const SpanEnder&) = delete;
  SpanEnder& operator=(const SpanEnder&) = delete;
  ~SpanEnder();

  /// A span cannot be dropped once it has started, so it needs its place before.
  bool reserve();
  void cancel_reservation() { --reserved_; }
  void end(Shared<api::trace::Span> span, std::chrono::steady_clock::time_point time);

  /// Waits for those that it has been given so far.
  void flush();
  std::uint64_t refusals() const { return refusals_; }

 private:
  void serve();

  const std::size_t capacity_;
  std::atomic<std::size_t> reserved_ = 0;
  std::atomic<std::uint64_t> refusals_ = 0;

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable progress_;
  std::deque<std::pair<Shared<api::trace::Span>, std::chrono::steady_clock::time_point>> waiting_;
  std::uint64_t given_ = 0;
  std::uint64_t ended_ = 0;
  bool is_asleep_ = false;  ///< Until it is woken, as against a nap.
  bool is_closing_ = false;
  std::thread thread_{[this] { serve(); }};
};

}  // namespace dc::detail::otel
