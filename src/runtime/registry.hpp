/// The generated kernels of the whole process.
#pragma once

#include <dotcompute/module.hpp>

#include <string_view>
#include <vector>

namespace dc::detail {

class Services;

/// As `Runtime::kernels`.
std::vector<Kernel> linked_kernels(Services& services);

/// The kernel that a call means. Throws `ArgumentError` for a name that fits none or several.
Kernel find_kernel(Services& services, const KernelChoice& choice);

/// Whether `name` is `full` without some of its leading namespaces.
inline bool is_tail_of(std::string_view name, std::string_view full) {
  return full.ends_with(name) && full.substr(0, full.size() - name.size()).ends_with("::");
}

}  // namespace dc::detail
