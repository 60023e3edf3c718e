/// How `dotcompute profile` asks the processes that it starts for their profiles.
#pragma once

#include <cstddef>
#include <cstdint>
#include <locale>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>

#include "runtime/text.hpp"

namespace dc::detail::telemetry {

/// A process that does anything makes NAME.started in the folder, keeps NAME.report, and NAME.trace if asked, up to
/// date, and makes NAME.ended once they are final. The names sort as the processes started, and end in "-" and the id.
struct ProfileRequest {
  static constexpr const char* kVariable = "DOTCOMPUTE_PROFILE_REQUEST";
  static constexpr int kVersion = 1;

  bool is_json = false;
  std::size_t timeline_capacity = 0;
  std::int64_t origin = 0;  ///< Of all timelines, in nanoseconds of the steady clock.
  std::string folder;

  std::string value() const {
    return text(kVersion, " ", is_json ? 1 : 0, " ", timeline_capacity, " ", origin, " ", folder);
  }

  /// Nothing for a value of another version.
  static std::optional<ProfileRequest> read(const std::string& value) {
    std::istringstream words{value};
    words.imbue(std::locale::classic());
    int version = 0;
    ProfileRequest request;
    words >> version >> request.is_json >> request.timeline_capacity >> request.origin;
    std::getline(words.ignore(), request.folder, '\0');
    return words && version == kVersion ? std::optional{request} : std::nullopt;
  }
};

}  // namespace dc::detail::telemetry
