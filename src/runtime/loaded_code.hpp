#pragma once

namespace dc::detail {

/// The modules that have code on one device. When it goes, they release that code.
class LoadedCode {};

}  // namespace dc::detail
