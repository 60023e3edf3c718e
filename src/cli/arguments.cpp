#include "cli/arguments.hpp"

#include <algorithm>
#include <filesystem>
#include <optional>

#include "cli/errors.hpp"
#include "cli/files.hpp"
#include "cli/npy/literal.hpp"
#include "cli/numbers.hpp"

namespace dc::cli {
namespace {

std::string describe(const Parameter& parameter) {
  if (parameter.kind == Parameter::Kind::Value) return parameter.type.name + " " + parameter.name;
  const char* span = parameter.access == Access::Overwrite ? "Out<" : "Span<";
  return span + std::string{parameter.access == Access::Read ? "const " : ""} + parameter.type.name + "> " +
         parameter.name;
}

void check_fit(const Parameter& parameter, const npy::Array& array) {
  const Type& type = parameter.type;
  const std::string wanted{to_string(type.scalar)};
  const std::string found = npy::name_of(array.dtype);
  if (type.scalar != Scalar::None && npy::scalar_of(array.dtype) != type.scalar) {
    const bool converts = array.dtype.kind != 'V';
    throw std::runtime_error{"it holds " + found + ", but " + describe(parameter) + " needs " + wanted +
                             (converts ? "; convert it with astype('" + wanted + "')" : "")};
  }
  const bool is_buffer = parameter.kind == Parameter::Kind::Buffer;
  if (is_buffer ? array.data.size() % type.size == 0 : array.data.size() == type.size) return;
  const bool is_record = type.scalar == Scalar::None && !array.dtype.members.empty();
  throw std::runtime_error{"its shape " + npy::shape_literal(array.shape) + " of " + found + " makes " +
                           std::to_string(array.data.size()) + " bytes, but " + describe(parameter) + " needs " +
                           (is_buffer ? "a multiple of " : "one value of ") + std::to_string(type.size) + " bytes" +
                           (is_record ? "; a dtype made with align=True has the padding of a C++ struct" : "")};
}

npy::Array load_file(const Parameter& parameter, const std::string& path, std::ostream& warnings) {
  std::string bytes = read_file(path);
  try {
    npy::Array array = npy::read_array(std::move(bytes));
    check_fit(parameter, array);
    if (parameter.type.scalar == Scalar::None && !npy::has_layout_of(array.dtype, parameter.type)) {
      warnings << "dotcompute: warning: parameter '" << parameter.name << "': '" << path << "' has dtype "
               << array.dtype.description << ", but " << parameter.type.name << " is "
               << npy::dtype_of(parameter.type).description << "; its bytes are passed as they are\n";
    }
    return array;
  } catch (const std::runtime_error& error) {
    throw std::runtime_error{"cannot use '" + path + "': " + error.what()};
  }
}

std::string zeros(const Type& type, std::int64_t count) {
  try {
    return std::string(npy::checked_product(type.size, {static_cast<std::uint64_t>(count)}), '\0');
  } catch (const std::exception&) {
    throw std::runtime_error{"not enough memory for " + std::to_string(count) + " elements of " + type.name};
  }
}

/// A file called "1" does not hide the number, but any other name will do: a pipe has no extension.
bool names_a_file(const std::string& value) {
  if (value.ends_with(".npy") || value.ends_with(".npz") || value.ends_with(".NPY")) return true;
  if (value.find('/') != std::string::npos) return true;
  std::error_code error;
  return value.find_first_not_of("0123456789+-.,eE") != std::string::npos && std::filesystem::exists(value, error);
}

npy::Array load(const Parameter& parameter, const std::string& value, std::ostream& warnings) {
  constexpr std::string_view kZeros = "zeros:";
  if (value.starts_with("shared:")) {
    throw UsageError{"shared:COUNT is for group memory, which kernels cannot take in this version; use zeros:COUNT"};
  }
  if (names_a_file(value)) return load_file(parameter, value, warnings);

  const Type& type = parameter.type;
  std::string data =
      value.starts_with(kZeros) ? zeros(type, parse_count(value.substr(kZeros.size()))) : parse_values(type, value);
  const std::uint64_t count = data.size() / type.size;
  if (parameter.kind == Parameter::Kind::Value && count != 1) {
    throw UsageError{describe(parameter) + " takes one value, not " + std::to_string(count) +
                     (type.scalar == Scalar::Float32 || type.scalar == Scalar::Float64
                          ? "; commas separate numbers, and the decimal mark is '.'"
                          : "")};
  }
  return {npy::dtype_of(type), {count}, std::move(data)};
}

}  // namespace

std::string describe(const Signature& signature) {
  std::string list;
  for (const Parameter& parameter : signature.parameters) list += (list.empty() ? "" : ", ") + describe(parameter);
  return signature.name + "(" + list + ")";
}

Assignment parse_assignment(const Signature& signature, const std::string& word) {
  const std::size_t equals = word.find('=');
  if (equals == std::string::npos || equals + 1 == word.size()) {
    throw UsageError{"'" + word + "' is not of the form PARAM=VALUE; the kernel is " + describe(signature)};
  }
  const std::string name = word.substr(0, equals);
  const auto parameter = std::ranges::find(signature.parameters, name, &Parameter::name);
  if (parameter == signature.parameters.end()) {
    throw UsageError{"there is no parameter '" + name + "' in " + describe(signature)};
  }
  return {static_cast<std::size_t>(parameter - signature.parameters.begin()), word.substr(equals + 1)};
}

std::vector<npy::Array> load_arguments(const Signature& signature, const std::vector<std::string>& words,
                                       std::ostream& warnings) {
  const std::vector<Parameter>& parameters = signature.parameters;
  std::vector<std::optional<std::string>> values(parameters.size());
  for (const std::string& word : words) {
    const auto [index, value] = parse_assignment(signature, word);
    if (values[index]) throw UsageError{"parameter '" + parameters[index].name + "' is given twice"};
    values[index] = value;
  }
  std::string missing;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (!values[i]) missing += (missing.empty() ? "'" : ", '") + parameters[i].name + "'";
  }
  if (!missing.empty()) {
    throw UsageError{"no value is given for " + missing + " of " + describe(signature) +
                     "; add PARAM=FILE.npy, PARAM=zeros:COUNT or PARAM=1,2,3"};
  }

  std::vector<npy::Array> arrays;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const std::string context = "parameter '" + parameters[i].name + "': ";
    try {
      arrays.push_back(load(parameters[i], *values[i], warnings));
    } catch (const UsageError& error) {
      throw UsageError{context + error.what()};
    } catch (const std::runtime_error& error) {
      throw std::runtime_error{context + error.what()};
    }
  }
  return arrays;
}

}  // namespace dc::cli
