#include "host_library.hpp"

#include <dlfcn.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <stdexcept>

#include "support/device_test.hpp"

namespace dc::test {

HostLibrary::HostLibrary(const std::string& source) {
  std::string folder = (std::filesystem::temp_directory_path() / "dotcompute-host-XXXXXX").string();
  if (::mkdtemp(folder.data()) == nullptr) throw std::runtime_error("cannot create " + folder);
  const std::string library = folder + "/host.so";
  std::ofstream{folder + "/host.cpp"} << source;

  const char* chosen = std::getenv("CXX");
  std::vector<std::string> words = {chosen != nullptr ? chosen : "c++",
                                    "-std=c++20",
                                    "-w",
                                    "-shared",
                                    "-fPIC",
                                    "-ffp-contract=off",
                                    "-idirafter",
                                    installation() / "lib/dotcompute/include",
                                    folder + "/host.cpp",
                                    "-o",
                                    library};
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  pid_t child = 0;
  int status = 1;
  if (::posix_spawnp(&child, arguments[0], nullptr, nullptr, arguments.data(), environ) == 0)
    ::waitpid(child, &status, 0);
  void* handle = status == 0 ? ::dlopen(library.c_str(), RTLD_NOW) : nullptr;
  std::filesystem::remove_all(folder);
  if (handle == nullptr) throw std::runtime_error("the host's compiler, " + words[0] + ", failed");
  handle_.reset(handle, ::dlclose);
}

void* HostLibrary::symbol(const std::string& name) const {
  void* address = ::dlsym(handle_.get(), name.c_str());
  if (address == nullptr) throw std::runtime_error("the host's build has no " + name);
  return address;
}

}  // namespace dc::test
