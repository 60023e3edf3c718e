#pragma once

#include <dotcompute/instrument.hpp>
#include <dotcompute/opentelemetry.hpp>

#include <mutex>
#include <unordered_map>

#include "bridges/opentelemetry/span_ender.hpp"

namespace dc::detail::otel {

/// A launch's span starts with its call, where the caller's span is known, and ends when the device has run it.
class Spans final : public Instrument {
 public:
  explicit Spans(const OpenTelemetryOptions& options)
      : ender(options.max_open_spans),
        tracer_(options.tracer_provider->GetTracer(kScopeName, DOTCOMPUTE_VERSION)),
        is_text_only_(options.text_only) {}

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
  /// Those that the activity has.
  void set_counts(api::trace::Span& span, const Activity& activity) const;
  void set_failed(api::trace::Span& span, std::string_view message) const;

  const Shared<api::trace::Tracer> tracer_;
  const bool is_text_only_;
  std::mutex mutex_;
  std::unordered_map<std::uint64_t, Open> open_;
};

}  // namespace dc::detail::otel
