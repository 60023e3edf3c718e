#pragma once

#include <stdexcept>

namespace dc::bundle {

/// Bytes that are not what they should be: foreign, cut short, damaged, or of a later version.
class FormatError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace dc::bundle
