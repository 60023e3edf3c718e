/// Lets a plugin use exceptions inside, and still return a `dc_status` across the C boundary.
#pragma once

#include <dotcompute/plugin.h>

#include <cstdio>
#include <new>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace dc::backend {

class Failure : public std::runtime_error {
 public:
  explicit Failure(const std::string& reason, dc_status status = DC_FAILED)
      : std::runtime_error(reason), status_(status) {}

  dc_status status() const { return status_; }

 private:
  dc_status status_;
};

/// A plain array, so that it can still be used while its thread's destructors run.
inline thread_local char error_text[2048];

inline const char* last_error() { return error_text; }

inline dc_status report(dc_status status, const char* reason) {
  std::snprintf(error_text, sizeof error_text, "%s", reason);
  return status;
}

/// `guarded<f>` is `f` as an entry of a `dc_plugin`. `f` returns nothing, or a `dc_status`.
template <auto Function, class... Arguments>
dc_status guarded(Arguments... arguments) noexcept {
  try {
    if constexpr (std::is_void_v<decltype(Function(arguments...))>) {
      Function(arguments...);
      return DC_OK;
    } else {
      return Function(arguments...);
    }
  } catch (const Failure& failure) {
    return report(failure.status(), failure.what());
  } catch (const std::bad_alloc&) {
    return report(DC_OUT_OF_MEMORY, "the host is out of memory");
  } catch (const std::exception& error) {
    return report(DC_FAILED, error.what());
  }
}

}  // namespace dc::backend
