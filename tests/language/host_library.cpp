#include "host_library.hpp"

#include <dlfcn.h>

#include <stdexcept>

#include "support/device_test.hpp"
#include "support/process.hpp"

namespace dc::test {

HostLibrary::HostLibrary(const std::string& source) {
  const TemporaryFolder folder;
  const std::string library = folder.path() / "host.so";
  const char* chosen = std::getenv("CXX");
  const std::string compiler = chosen != nullptr ? chosen : "c++";
  const bool built =
      succeeds({compiler, "-std=c++20", "-w", "-shared", "-fPIC", "-ffp-contract=off", "-fno-strict-aliasing", "-I",
                installation() / "lib/dotcompute/test-include", "-idirafter", installation() / "lib/dotcompute/include",
                folder.write("host.cpp", source), "-o", library});
  void* handle = built ? ::dlopen(library.c_str(), RTLD_NOW) : nullptr;
  if (handle == nullptr) throw std::runtime_error("the host's compiler, " + compiler + ", failed");
  handle_.reset(handle, ::dlclose);
}

void* HostLibrary::symbol(const std::string& name) const {
  void* address = ::dlsym(handle_.get(), name.c_str());
  if (address == nullptr) throw std::runtime_error("the host's build has no " + name);
  return address;
}

}  // namespace dc::test
