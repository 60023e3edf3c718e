/// A timeline in Chrome's trace format. It is written as text, since a tree of a million events would take a gigabyte.
#include <dotcompute/profile.hpp>

#include <unistd.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>
#include <tuple>

#include "runtime/text.hpp"
#include "telemetry/labels.hpp"
#include "telemetry/profiler/timeline.hpp"
#include "telemetry/trace_frame.hpp"

namespace dc::detail::telemetry {
namespace {

using Entry = Timeline::Entry;
using Moment = Activity::Clock::time_point;

/// The format has no tracks but threads, so a queue is one whose number is above this.
constexpr std::uint64_t kQueueTracks = 1'000'000'000;

std::string quoted_json(const std::string& value) {
  return nlohmann::json(value).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string microseconds(std::chrono::nanoseconds time) {
  const std::int64_t count = std::max<std::int64_t>(time.count(), 0);
  return text(count / 1000, ".", text(1000 + count % 1000).substr(1));
}

class TraceWriter {
 public:
  explicit TraceWriter(const Timeline& timeline) : timeline_(timeline) {}

  std::string write(const std::string& name) && {
    out_ = text(kTraceStart, R"({"ph":"M","name":"process_name","pid":)", process_, R"(,"args":{"name":)",
                quoted_json(name.empty() ? "DotCompute" : name), "}}");
    const std::vector<bool> nested = find_nested();
    for (std::size_t index = 0; index < nested.size(); ++index) write_entry(index, nested[index]);
    if (timeline_.left_out != 0 && !nested.empty()) {
      const Entry& last = timeline_.entries.back();
      event("i", last.thread, last.ended, R"("name":"the timeline is full","s":"p","args":{"left_out":)",
            timeline_.left_out, "}");
    }
    for (const auto& [number, track] : tracks_) {
      out_ += text(",\n", R"({"ph":"M","name":"thread_name","pid":)", process_, R"(,"tid":)", number,
                   R"(,"args":{"name":)", quoted_json(track.name), "}}");
    }
    return std::move(out_ += kTraceEnd);
  }

 private:
  struct Track {
    std::string name;
    Moment busy_until{};
  };

  /// The slices of a track must nest. Those that would not, such as a scope across a `co_await`, get tracks of their
  /// own.
  std::vector<bool> find_nested() const {
    const auto& entries = timeline_.entries;
    std::vector<std::size_t> order(entries.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t index) {
      return std::tuple{entries[index].thread, entries[index].began, entries[index].began - entries[index].ended};
    });
    std::vector<bool> nested(entries.size());
    std::vector<const Entry*> around;
    for (const std::size_t index : order) {
      const Entry& own = entries[index];
      while (!around.empty() && (around.back()->thread != own.thread || around.back()->ended <= own.began)) {
        around.pop_back();
      }
      nested[index] = !own.is_apart && (around.empty() || own.ended <= around.back()->ended);
      if (nested[index]) around.push_back(&own);
    }
    return nested;
  }

  void write_entry(std::size_t index, bool is_nested) {
    using enum Activity::Kind;
    const Entry& entry = timeline_.entries[index];
    if (!tracks_.contains(entry.thread)) tracks_[entry.thread] = {text("thread ", entry.thread)};
    const std::string& device = timeline_.texts[entry.device];
    const std::string& detail = timeline_.texts[entry.detail];
    if (entry.kind == Ring) {
      return event("C", entry.thread, entry.began, R"("name":)",
                   quoted_json(text("ring kernel ", timeline_.texts[entry.name], " on ", device)),
                   R"(,"args":{"processed":)", entry.items, R"(,"depth":)", entry.bytes, "}");
    }
    if ((entry.kind == Allocation || entry.kind == Release) && !entry.has_failed &&
        (detail == "pool" || detail == "new")) {
      event("C", entry.thread, entry.ended, R"("name":)", quoted_json("memory of " + device), R"(,"args":{"bytes":)",
            entry.bytes_in_use, "}");
      if (detail == "pool") return;
    }
    const std::string members = describe(entry);
    if (entry.kind == CacheHit || entry.kind == Failure || entry.kind == Recovery) {
      return event("i", entry.thread, entry.began, members, R"(,"s":"t")");
    }
    if (is_nested) {
      event("X", entry.thread, entry.began, members, R"(,"dur":)", microseconds(entry.ended - entry.began));
    } else {
      event("b", entry.thread, entry.began, members, R"(,"id2":{"local":")", index, "\"}");
      event("e", entry.thread, entry.ended, members, R"(,"id2":{"local":")", index, "\"}");
    }
    if (entry.device_time) write_on_queue(index, *entry.device_time, members, is_nested);
  }

  void write_on_queue(std::size_t index, std::chrono::nanoseconds time, const std::string& members, bool has_arrow) {
    const Entry& entry = timeline_.entries[index];
    const std::uint64_t number = kQueueTracks + entry.queue;
    Track& track = tracks_[number];
    if (track.name.empty()) track.name = text(timeline_.texts[entry.device], " queue ", entry.queue);
    // Its place on the host's clock is an estimate, but its length and its order are not.
    const Moment began = std::max(entry.device_began, track.busy_until);
    track.busy_until = began + time;
    event("X", number, began, members, R"(,"dur":)", microseconds(time));

    // Each end of an arrow belongs to the slice that it lies in.
    constexpr std::chrono::nanoseconds kInside{1};
    if (!has_arrow || time <= kInside || entry.ended - entry.began <= kInside) return;
    const std::string arrow = text(R"("name":"enqueue","cat":"flow","id":)", (process_ << 30) + index);
    event("s", entry.thread, entry.began + kInside, arrow);
    event("f", number, began + kInside, arrow, R"(,"bp":"e")");
  }

  std::string describe(const Entry& entry) {
    std::string& fixed = descriptions_[{entry.kind, entry.name, entry.device, entry.detail}];
    if (fixed.empty()) {
      const std::string& device = timeline_.texts[entry.device];
      const std::string& detail = timeline_.texts[entry.detail];
      fixed =
          text(R"("name":)", quoted_json(title_of(entry.kind, timeline_.texts[entry.name], detail)), R"(,"cat":")",
               to_string(entry.kind), R"(","args":{)", device.empty() ? "" : R"("device":)" + quoted_json(device) + ",",
               detail.empty() ? "" : R"("detail":)" + quoted_json(detail) + ",");
    }
    std::string members = fixed;
    if (entry.items != 0) members += text(R"("items":)", entry.items, ",");
    if (entry.bytes != 0) members += text(R"("bytes":)", entry.bytes, ",");
    if (entry.has_failed) members += R"("failed":true,)";
    if (members.back() == ',') members.pop_back();
    return members + '}';
  }

  template <class... Parts>
  void event(std::string_view phase, std::uint64_t track, Moment time, const Parts&... members) {
    out_ += text(",\n", R"({"ph":")", phase, R"(","pid":)", process_, R"(,"tid":)", track, R"(,"ts":)",
                 microseconds(time - timeline_.origin), ",", members..., "}");
  }

  const Timeline& timeline_;
  const std::uint64_t process_ = getpid();
  std::string out_;
  std::map<std::uint64_t, Track> tracks_;
  std::map<std::tuple<Activity::Kind, std::uint32_t, std::uint32_t, std::uint32_t>, std::string> descriptions_;
};

}  // namespace
}  // namespace dc::detail::telemetry

std::string dc::Profile::to_trace() const {
  const detail::telemetry::Timeline none;
  return detail::telemetry::TraceWriter{timeline ? *timeline : none}.write(name);
}
