#include "runtime/installation.hpp"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>

namespace dc::detail {
namespace {

std::string find_own_folder() {
  Dl_info info{};
  link_map* map = nullptr;
  dladdr1(reinterpret_cast<void*>(&find_own_folder), &info, reinterpret_cast<void**>(&map), RTLD_DL_LINKMAP);
  // The loader records no name for the main program.
  const char* file = map != nullptr && map->l_name[0] != '\0' ? map->l_name : "/proc/self/exe";
  std::error_code ignored;
  return std::filesystem::weakly_canonical(file, ignored).parent_path();
}

// The loader's name may be relative, so it is resolved before the application can change directory.
__attribute__((constructor)) void remember_own_folder() { own_folder(); }

}  // namespace

const std::string& own_folder() {
  static const auto* folder = new std::string{find_own_folder()};  // Never freed: destructors of globals may ask.
  return *folder;
}

}  // namespace dc::detail
