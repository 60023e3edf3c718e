#include "algorithms/work.hpp"

#include <dotcompute/transfer.hpp>

#include <algorithm>
#include <limits>

namespace dc::detail {
namespace {

Style style_for(const Recorder& recorder, const DeviceInfo& device) {
  if (device.kind == DeviceKind::Cpu) return Style::Chunks;
  return device.capabilities.ordered_groups && !may_fall_back(recorder) ? Style::Chained : Style::Tiles;
}

std::string spelling_of(const Instance& instance) {
  const Job* job = instance.job;
  if (job == nullptr) return text(instance.kernel, "<", instance.arguments, ">");
  return text(instance.kernel, "<", job->type, instance.arguments.empty() ? "" : ", ", instance.arguments,
              job->parameter_types, ">");
}

/// As CMake's MAKE_C_IDENTIFIER.
std::string file_name_of(std::string spelling) {
  const auto is_mark = [](char c) { return std::string_view{"<>, "}.find(c) != std::string_view::npos; };
  std::ranges::replace_if(spelling, is_mark, '_');
  return spelling;
}

Kernel find_instance(const Work& work, const Instance& instance) {
  const std::string spelling = spelling_of(instance);
  const std::string_view definitions = instance.job != nullptr ? instance.job->definitions : std::string_view{};
  if (definitions.empty()) {
    if (std::optional<Kernel> ready = installed_kernel(work.recorder(), file_name_of(spelling))) return *ready;
  }
  const std::string source =
      text("#include <dc_kernels/", instance.header, ".hpp>\n",
           definitions.empty() ? "" : "#include <dc_kernels/traced.hpp>\n", "namespace dc::library {\n", definitions,
           "DC_INSTANTIATE(", instance.kernel, ", ", spelling, ");\n}\n");
  return compiled_kernel(work.recorder(), source, text(work.purpose(), ": this use"));
}

}  // namespace

void Job::add(std::string_view parameter_type, Argument argument) {
  parameter_types += text(", ", parameter_type);
  arguments.push_back(std::move(argument));
}

void Job::add_span(std::string_view element, const Region& region) {
  add(text("Span<const ", element, ">"), View<std::byte>{region});
}

Argument number_argument(Scalar type, std::uint64_t bits) {
  Argument argument{bits};
  argument.data().type = {type, size_of(type)};
  return argument;
}

Work::Work(const Recorder& recorder, std::string_view purpose, bool is_rehearsal)
    : recorder_(recorder),
      device_(recorder.device().info()),
      purpose_(purpose),
      is_rehearsal_(is_rehearsal),
      style_(style_for(recorder, device_)),
      first_node_(node_count(recorder)) {}

Index Work::units() const {
  // A GPU that lists one does not tell.
  return device_.kind == DeviceKind::Cpu || device_.compute_units > 1 ? std::max(device_.compute_units, 1U) : 32;
}

std::size_t Work::bytes_for(Index count, std::size_t element_size) const {
  Index bytes = 0;
  if (__builtin_mul_overflow(count, element_size, &bytes)) {
    throw ArgumentError{
        text(purpose_, ": ", count, " rows of ", element_size, " bytes are more than any memory holds")};
  }
  return bytes;
}

Region Work::scratch(Index count, std::size_t element_size) const {
  const std::size_t bytes = bytes_for(count, element_size);
  if (bytes == 0) return {};
  return is_rehearsal_ ? result_region(recorder_, bytes) : scratch_region(recorder_, bytes);
}

Event Work::fill(const Region& to, std::uint8_t byte) const {
  return is_rehearsal_ ? Event{}
                       : whole_operation(recorder_, first_node_, dc::fill(recorder_, View<std::uint8_t>{to}, byte));
}

Event Work::copy(const Region& from, const Region& to) const {
  return is_rehearsal_ ? Event{} : whole_operation(recorder_, first_node_, copy_bytes(recorder_, from, to, 1));
}

std::optional<Event> Work::call(const Routine& routine, std::span<const Region> regions) const {
  std::optional<Event> done = call_vendor(recorder_, routine, regions);
  return done ? std::optional{whole_operation(recorder_, first_node_, std::move(*done))} : done;
}

Event Work::launch_list(const Instance& instance, const Grid& grid, std::vector<Argument> arguments) const {
  if (is_rehearsal_ || grid.empty()) return nothing();
  const Kernel kernel = find_instance(*this, instance);
  if (instance.job != nullptr)
    arguments.insert(arguments.end(), instance.job->arguments.begin(), instance.job->arguments.end());
  const std::vector<Parameter>& parameters = kernel.signature().parameters;
  for (std::size_t i = 0; i < std::min(arguments.size(), parameters.size()); ++i) {
    ArgumentData& data = arguments[i].data();
    if (data.kind == ArgumentData::Kind::Buffer) data.type = {parameters[i].type.scalar, parameters[i].type.size};
  }
  return whole_operation(recorder_, first_node_, recorder_.launch(kernel, grid, arguments));
}

}  // namespace dc::detail
