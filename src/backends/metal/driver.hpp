/// Opens Apple's libraries, and converts Foundation's values.
#pragma once

#include <string>
#include <vector>

#include "metal/api.hpp"

namespace dc::metal {

/// Fills in `driver` and the selectors, once. Throws if there is no Metal, or if macOS is too old.
void start_driver();
/// The same for Metal Performance Shaders. False if they are not there.
bool open_shaders();

/// The rest need an `AutoreleasePool`. Nil is empty.
std::string text_of(NSString* string);
std::string text_of(NSError* error);
/// Throws DC_BAD_CODE unless it is UTF-8 without a null character.
NSString* to_string(const std::string& text);

template <class T>
std::vector<T*> elements_of(NSArray* array) {
  std::vector<T*> elements(array != nullptr ? api::array_count(array) : 0);
  for (std::size_t i = 0; i < elements.size(); ++i) elements[i] = static_cast<T*>(api::array_at(array, i));
  return elements;
}

}  // namespace dc::metal
