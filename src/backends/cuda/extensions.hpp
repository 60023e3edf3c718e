#pragma once

namespace dc::cuda {

/// A table of plugin_extensions.h, or null.
const void* extension(const char* name);

}  // namespace dc::cuda
