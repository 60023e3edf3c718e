#include "cli/report.hpp"

#include <iomanip>

#include "cli/json.hpp"
#include "cli/numbers.hpp"

namespace dc::cli {
namespace {

Json as_json(const Finding::Step& step) {
  return {{"location", step.location}, {"item", to_json(step.item)}, {"writes", step.writes}};
}

const char* name_of(Finding::Kind kind) {
  switch (kind) {
    case Finding::Kind::OutOfBounds: return "out_of_bounds";
    case Finding::Kind::Race: return "race";
    case Finding::Kind::UnwrittenRead: return "unwritten_read";
    case Finding::Kind::DivergentBarrier: return "divergent_barrier";
    case Finding::Kind::Incomplete: break;
  }
  return "incomplete";
}

Json as_json(const Finding& finding) {
  return {{"kind", name_of(finding.kind)},
          {"message", finding.message},
          {"variable", finding.variable},
          {"index", finding.index},
          {"size", finding.kind == Finding::Kind::OutOfBounds ? Json(finding.size) : Json{}},
          {"step", as_json(finding.step)},
          {"other", finding.other ? as_json(*finding.other) : Json{}},
          {"count", finding.count}};
}

/// Bytes, and structs of which the last is incomplete, are shown as the numbers that were given.
Type shown_type(const Parameter& parameter, const npy::Array& array) {
  const Scalar given = npy::scalar_of(array.dtype);
  const bool is_raw = parameter.points_to_bytes() || array.data.size() % parameter.type.size != 0;
  if (!is_raw || given == Scalar::None || given == parameter.type.scalar) return parameter.type;
  return {std::string{to_string(given)}, given, size_of(given), 1, {}};
}

}  // namespace

void print_json(const Report& report) {
  Json json = {{"kernel", report.signature.name},
               {"device", report.device.id},
               {"device_name", report.device.name},
               {"target", report.build.target},
               {"width", report.build.width},
               {"grid", to_json(report.grid.size())},
               {"group", report.grid.has_group() ? to_json(report.grid.group_size()) : Json{}}};
  if (!report.findings || report.findings->empty()) json["first_ms"] = report.first_ms;
  if (!report.build.remark.empty()) json["remark"] = report.build.remark;
  if (report.repeat > 0) {
    json["repeat"] = report.repeat;
    json["median_ms"] = report.median_ms;
  }
  if (const std::optional<KernelVariant>& variant = report.variant) {
    json["variant"] = {{"assumptions", variant->assumptions}, {"tuning", variant->tuning}};
  }
  if (report.findings) {
    json["findings"] = Json::array();
    for (const Finding& finding : *report.findings) json["findings"].push_back(as_json(finding));
  }
  print(json);
}

void print_summary(const Report& report, std::ostream& out) {
  out << report.signature.name << " on " << report.device.id << " (" << report.build.target << "): " << std::fixed
      << std::setprecision(4) << report.first_ms << " ms";
  if (report.repeat > 0)
    out << " at first, then a median of " << report.median_ms << " ms in " << report.repeat << " runs";
  out << (report.findings ? "; checked, with no finding\n" : "\n");
  if (report.variant) out << "tuned for " << report.variant->assumptions << ": " << report.variant->tuning << '\n';
  if (!report.build.remark.empty()) out << "note: " << report.build.remark << '\n';
}

void print_preview(const Report& report, std::ostream& out) {
  for (std::size_t index = 0; index < report.arrays.size(); ++index) {
    const Parameter& parameter = report.signature.parameters[index];
    if (!parameter.is_output()) continue;
    const Type type = shown_type(parameter, report.arrays[index]);
    const std::string& data = report.arrays[index].data;
    const std::size_t count = data.size() / type.size;
    const std::size_t at_each_end = type.scalar == Scalar::None ? 2 : 8;
    out << parameter.name << " (";
    for (std::uint32_t axis = 0; axis < parameter.rank; ++axis) {
      out << (parameter.rank == 1 ? count : report.arrays[index].shape[axis]) << " x ";
    }
    out << type.name << ") = [";
    for (std::size_t i = 0; i < count; ++i) {
      if (i == at_each_end && count > 2 * at_each_end) {
        out << ", ...";
        i = count - at_each_end;
      }
      out << (i == 0 ? "" : ", ") << format_value(type, &data[i * type.size]);
    }
    out << "]\n";
  }
}

}  // namespace dc::cli
