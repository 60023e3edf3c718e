#pragma once

#include <dotcompute/compile_options.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "bundle/bundle.hpp"

namespace dc::compiler {

/// A member whose place the host's compiler can confirm.
struct HostMember {
  std::string path;  ///< "corner[0].x"
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::string type;  ///< Of the member or its elements, if that is built in or standard; else empty.
};

/// A struct or an enumeration that crosses to a kernel.
struct HostType {
  std::string name;  ///< From the global namespace.
  std::uint64_t size = 0;
  std::uint64_t alignment = 0;
  std::vector<HostMember> members;
};

/// What a header of typed handles needs beyond the signatures.
struct HostInterface {
  std::vector<std::string> includes;                 ///< With their quotes or angle brackets.
  std::vector<HostType> types;                       ///< Each once.
  std::vector<std::string> handles;                  ///< For each kernel, its name in C++, with its namespaces.
  std::vector<std::vector<std::string>> parameters;  ///< For each kernel, its parameters' types in C++.
};

struct Translation {
  bundle::Bundle bundle;  ///< Without images.
  HostInterface interface;
  std::vector<std::string> files;  ///< Every file that was read.
};

/// Takes source text to kernel IR with the front end that the extension of `options.name` picks. Appends warnings and
/// errors to `log`, and throws `CompileError` after an error. With `for_host`, fills in `Translation::interface`, and
/// a type that the host cannot name is an error.
Translation translate(std::string_view source, const CompileOptions& options, bool for_host, std::string& log);

}  // namespace dc::compiler
