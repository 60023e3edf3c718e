#include "bridges/opentelemetry/span_ender.hpp"

#include <pthread.h>

#include <csignal>

namespace dc::detail::otel {

SpanEnder::~SpanEnder() {
  {
    const std::lock_guard lock{mutex_};
    is_closing_ = true;
  }
  has_work_.notify_one();
  thread_.join();
}

bool SpanEnder::reserve() {
  if (reserved_++ < capacity_) return true;
  --reserved_;
  ++refusals_;
  return false;
}

void SpanEnder::end(Shared<api::trace::Span> span, std::chrono::steady_clock::time_point time) {
  const std::lock_guard lock{mutex_};
  waiting_.emplace_back(std::move(span), time);
  // Waking a thread costs more than a launch, so it mostly comes by itself.
  if (given_++ == ended_ ? is_asleep_ : waiting_.size() == capacity_ / 2) has_work_.notify_one();
}

void SpanEnder::flush() {
  std::unique_lock lock{mutex_};
  has_work_.notify_one();
  progress_.wait(lock, [&, given = given_] { return ended_ >= given; });
}

void SpanEnder::serve() {
  constexpr std::chrono::milliseconds kNap{1};
  sigset_t signals;
  sigfillset(&signals);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&signals, fault);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  std::unique_lock lock{mutex_};
  while (!waiting_.empty() || !is_closing_) {
    if (waiting_.empty()) {
      has_work_.wait_for(lock, kNap);
      is_asleep_ = true;
      has_work_.wait(lock, [&] { return !waiting_.empty() || is_closing_; });
      is_asleep_ = false;
      continue;
    }
    auto [span, time] = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    api::trace::EndSpanOptions options;
    options.end_steady_time = api::common::SteadyTimestamp{time};
    span->End(options);
    span = nullptr;
    --reserved_;
    lock.lock();
    ++ended_;
    progress_.notify_all();
  }
}

}  // namespace dc::detail::otel
