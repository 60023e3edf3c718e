#include "runtime/arguments.hpp"

#include <dotcompute/error.hpp>

#include <algorithm>
#include <cstring>

#include "runtime/internals.hpp"
#include "runtime/numbers.hpp"
#include "runtime/queue_state.hpp"
#include "runtime/storage.hpp"
#include "runtime/text.hpp"

namespace dc::detail {
namespace {

using Kind = ArgumentData::Kind;

std::string type_name(ElementType type) {
  return type.scalar != Scalar::None ? text(to_string(type.scalar)) : text("a struct of ", counted(type.size, "byte"));
}

std::string type_name(const Type& type) {
  return type.scalar != Scalar::None ? text(to_string(type.scalar))
                                     : text(type.name, " (", counted(type.size, "byte"), ")");
}

std::string declaration(const Parameter& parameter) {
  if (parameter.kind == Parameter::Kind::Value) return text(parameter.type.name, " ", parameter.name);
  return text(parameter.access == Access::Overwrite ? "Out<" : "Span<",
              parameter.access == Access::Read ? "const " : "", parameter.type.name, "> ", parameter.name);
}

/// The argument as the subject of a sentence.
std::string subject(const ArgumentData& argument) {
  return argument.kind == Kind::Buffer ? label(argument.buffer, "the buffer") : "the host range";
}

/// The argument after "was given".
std::string given(const ArgumentData& argument) {
  if (argument.kind != Kind::Value) return subject(argument);
  if (argument.is_raw) return text("a value of ", counted(argument.object.size(), "byte"));
  return argument.type.scalar == Scalar::None ? type_name(argument.type) : "a value of " + type_name(argument.type);
}

}  // namespace

BoundArguments::BoundArguments(const Signature& signature, std::span<const Argument> arguments, bool statically_typed)
    : signature_(signature) {
  if (arguments.size() != signature.parameters.size()) {
    std::vector<std::string> declarations;
    std::ranges::transform(signature.parameters, std::back_inserter(declarations), declaration);
    throw ArgumentError{text("launch '", signature.name, "': it takes ", counted(declarations.size(), "argument"),
                             declarations.empty() ? "" : text(" (", listed(declarations), ")"), " but was given ",
                             arguments.size())};
  }
  std::memset(scalars_.data(), 0, signature.scalar_size);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Parameter& parameter = signature.parameters[i];
    if (parameter.kind == Parameter::Kind::Value) {
      bind_value(parameter, arguments[i].data());
    } else {
      bind_elements(parameter, arguments[i].data(), statically_typed);
    }
  }
  if (uses_host()) borrow_host_ranges();
}

void BoundArguments::bind_value(const Parameter& parameter, const ArgumentData& argument) {
  std::byte* slot = scalars_.data() + parameter.offset;
  const Type& type = parameter.type;
  if (!argument.object.empty()) {
    if ((argument.is_raw || type.scalar == Scalar::None) && argument.object.size() == type.size) {
      std::memcpy(slot, argument.object.data(), type.size);
      return;
    }
  } else if (argument.kind == Kind::Value && argument.type.scalar != Scalar::None) {
    const Conversion conversion = convert_number(argument.type.scalar, &argument.number, type.scalar, slot);
    if (conversion == Conversion::Done) return;
    if (conversion == Conversion::OutOfRange) {
      refuse(parameter, text("takes ", type_name(type), ", which cannot hold ",
                             number_text(argument.type.scalar, &argument.number)));
    }
  }
  refuse(parameter, text("takes a value of ", type_name(type), " but was given ", given(argument)));
}

void BoundArguments::bind_elements(const Parameter& parameter, const ArgumentData& argument, bool statically_typed) {
  const Type& type = parameter.type;
  if (argument.kind == Kind::Value) {
    refuse(parameter, text("takes a buffer of ", type_name(type), " but was given ", given(argument)));
  }
  if (argument.type.size != type.size || (!statically_typed && argument.type.scalar != type.scalar)) {
    refuse(parameter, text("takes elements of ", type_name(type), " but ", subject(argument), " holds ",
                           type_name(argument.type)));
  }
  if (parameter.access != Access::Read && !argument.writable) {
    refuse(parameter, text("is written by the kernel but ", subject(argument), " was passed as const"));
  }

  const auto address = reinterpret_cast<std::uintptr_t>(argument.host.data());
  const Range range =
      argument.kind == Kind::Buffer ? range_of(argument.buffer) : Range{address, address + argument.host.size()};
  const auto count = static_cast<Index>(range.size() / type.size);
  if (range.size() % type.size != 0) {
    refuse(parameter, text("takes elements of ", counted(type.size, "byte"), " but ", subject(argument), " has ",
                           counted(range.size(), "byte"), ", which is not a whole number of them"));
  }
  if (!range.empty() && (range.begin & (type.alignment - 1)) != 0) {
    refuse(parameter, text("takes elements aligned to ", type.alignment, " bytes but ", subject(argument),
                           " does not start at a multiple of that"));
  }
  std::memcpy(scalars_.data() + parameter.offset, &count, sizeof count);
  operands_[parameter.binding] = {argument.buffer.storage.get(), range, parameter.access};
  if (argument.kind == Kind::Host) host_ranges_.push_back({range, parameter.binding});
}

/// Ranges that overlap become parts of one buffer, so that they alias on every device as they do on the host.
void BoundArguments::borrow_host_ranges() {
  std::ranges::sort(host_ranges_, {}, [](const HostRange& range) { return range.addresses.begin; });
  for (auto first = host_ranges_.begin(); first != host_ranges_.end();) {
    Range all = first->addresses;
    auto last = first + 1;
    for (; last != host_ranges_.end() && last->addresses.begin < all.end; ++last) {
      all.end = std::max(all.end, last->addresses.end);
    }
    // The buffer starts a little early, which gives each element the same alignment on a device as on the host.
    const std::size_t base = all.begin / kHostAlignment * kHostAlignment;
    borrowed_.push_back(
        std::make_shared<Storage>(reinterpret_cast<std::byte*>(base), Range{all.begin - base, all.end - base}));
    for (; first != last; ++first) {
      Operand& operand = operands_[first->binding];
      operand.storage = borrowed_.back().get();
      operand.range = {first->addresses.begin - base, first->addresses.end - base};
    }
  }
}

void BoundArguments::bring_back(const Event& launch) {
  Internals::queue(launch)->settle(Internals::sequence(launch));
  for (const HostRange& host : host_ranges_) {
    const Operand& operand = operands_[host.binding];
    if (operand.access != Access::Read && !operand.range.empty()) operand.storage->return_to_host(operand.range);
  }
  borrowed_.clear();
  launch.wait();
}

void BoundArguments::refuse(const Parameter& parameter, const std::string& problem) const {
  throw ArgumentError{text("launch '", signature_.name, "': parameter '", parameter.name, "' ", problem)};
}

}  // namespace dc::detail
