#pragma once

#include <functional>
#include <string>

/// Does `work` inside a span, sends the trace to a collector of Zipkin's format, such as Jaeger, and returns its id.
std::string traced(const std::string& collector_url, const std::function<void()>& work);
