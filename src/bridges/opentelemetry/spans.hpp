#pragma once

#include <dotcompute/instrument.hpp>

#include <opentelemetry/trace/tracer_provider.h>

#include <mutex>
#include <unordered_map>

#include "bridges/opentelemetry/span_ender.hpp"

namespace dc::detail::otel {

/// A launch's span starts with its call, where the caller's span is known, and ends when the device has run it.
class Spans final : public Instrument {
 public:
  Spans(api::trace::TracerProvider& provider, std::size_t capacity)
      : ender(capacity), tracer_(provider.GetTracer(kScopeName, DOTCOMPUTE_VERSION)) {}

  Interest started(const Activity& activity, std::any& note) override;
  void ended(const Activity& activity, std::any& note) override;
  void completed(const Activity& activity, std::any& note) override;

  SpanEnder ender;

 private:
  struct Open {
    api::trace::SpanContext for_parts;  ///< Its own span, or if it has none, the one around it.
    api::trace::SpanContext callers;    ///< The application's span that was active at its start.
  };

  /// The activity's parent, unless the application has made a span active inside that.
  api::trace::SpanContext parent_of(const Activity& activity, const api::trace::SpanContext& callers);

  const Shared<api::trace::Tracer> tracer_;
  std::mutex mutex_;
  std::unordered_map<std::uint64_t, Open> open_;
};

}  // namespace dc::detail::otel
