#include "cli/report.hpp"

#include <iomanip>

#include "cli/json.hpp"
#include "cli/numbers.hpp"

namespace dc::cli {

void print_json(const Report& report) {
  Json json = {{"kernel", report.signature.name},
               {"device", report.device.id},
               {"device_name", report.device.name},
               {"target", report.build.target},
               {"width", report.build.width},
               {"grid", to_json(report.grid.size())},
               {"group", report.grid.has_group() ? to_json(report.grid.group_size()) : Json{}},
               {"first_ms", report.first_ms}};
  if (!report.build.remark.empty()) json["remark"] = report.build.remark;
  if (report.repeat > 0) {
    json["repeat"] = report.repeat;
    json["median_ms"] = report.median_ms;
  }
  print(json);
}

void print_summary(const Report& report, std::ostream& out) {
  out << report.signature.name << " on " << report.device.id << " (" << report.build.target << "): " << std::fixed
      << std::setprecision(4) << report.first_ms << " ms";
  if (report.repeat > 0)
    out << " at first, then a median of " << report.median_ms << " ms in " << report.repeat << " runs";
  out << '\n';
  if (!report.build.remark.empty()) out << "note: " << report.build.remark << '\n';
}

void print_preview(const Report& report, std::ostream& out) {
  for (std::size_t index = 0; index < report.arrays.size(); ++index) {
    const Parameter& parameter = report.signature.parameters[index];
    if (!parameter.is_output()) continue;
    const Type& type = parameter.type;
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
