#include "metal/driver.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include "common/status.hpp"

namespace dc::metal {
namespace {

using backend::Failure;

/// Never closed: Objective-C's libraries cannot be unloaded.
class Library {
 public:
  explicit Library(const char* path) {
#ifdef DOTCOMPUTE_METAL_STAND_IN
    path = DOTCOMPUTE_METAL_STAND_IN;  // A build for tests takes everything from one library.
#endif
    handle_ = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (handle_ == nullptr) throw Failure{std::string{"cannot open Metal: "} + dlerror()};
  }

  template <class Pointer>
  void find(Pointer& pointer, const char* name) const {
    pointer = reinterpret_cast<Pointer>(dlsym(handle_, name));
    if (pointer == nullptr) throw Failure{std::string{"this system has no "} + name + "; Metal needs macOS 12"};
  }

 private:
  void* handle_;
};

void open_libraries() {
  // Without it, a program that has no window gets no default device.
  const Library graphics{"/System/Library/Frameworks/CoreGraphics.framework/CoreGraphics"};
  const Library foundation{"/System/Library/Frameworks/Foundation.framework/Foundation"};
  const Library metal{"/System/Library/Frameworks/Metal.framework/Metal"};
  const Library objc{"/usr/lib/libobjc.A.dylib"};
  const Library system{"/usr/lib/libSystem.B.dylib"};
#define DC_FIND(library, name) library.find(driver.name, #name)
  DC_FIND(objc, objc_msgSend);
  if (needs_stret<MTLSize>()) DC_FIND(objc, objc_msgSend_stret);
  DC_FIND(objc, sel_registerName);
  DC_FIND(objc, objc_getClass);
  DC_FIND(objc, objc_alloc);
  DC_FIND(objc, objc_alloc_init);
  DC_FIND(objc, objc_retain);
  DC_FIND(objc, objc_release);
  DC_FIND(objc, objc_autoreleasePoolPush);
  DC_FIND(objc, objc_autoreleasePoolPop);
  DC_FIND(system, dispatch_data_create);
  DC_FIND(metal, MTLCopyAllDevices);
  DC_FIND(metal, MTLCreateSystemDefaultDevice);
#undef DC_FIND
  system.find(driver.stack_block_class, "_NSConcreteStackBlock");
}

pid_t start_once() {
  open_libraries();
  MethodRow::for_each([](const MethodRow& method) { method.selector = driver.sel_registerName(method.claims.name); });
  const AutoreleasePool pool;
  driver.macos = static_cast<int>(api::process_system_version(api::process_info()).major_version);
  if (driver.macos < kOldestMacos) {
    throw Failure{"this is macOS " + std::to_string(driver.macos) + ", and the Metal back end needs 12 or later"};
  }
  return getpid();
}

}  // namespace

void start_driver() {
  static const pid_t starter = start_once();
  if (starter != getpid()) throw Failure{"Metal was started before fork(), and cannot be used in the child"};
}

bool open_shaders() {
  static const bool is_open = [] {
    try {
      const Library shaders{"/System/Library/Frameworks/MetalPerformanceShaders.framework/MetalPerformanceShaders"};
      shaders.find(driver.MPSSupportsMTLDevice, "MPSSupportsMTLDevice");
      return true;
    } catch (const Failure&) {
      return false;
    }
  }();
  return is_open;
}

std::string text_of(NSString* string) {
  const char* text = string != nullptr ? api::string_utf8(string) : nullptr;
  return text != nullptr ? text : "";
}

std::string text_of(NSError* error) {
  return error != nullptr ? text_of(api::error_description(error)) : "Metal gives no reason";
}

NSString* to_string(const std::string& text) {
  NSString* string = text.find('\0') == std::string::npos ? api::string_from(text.c_str()) : nullptr;
  if (string == nullptr) throw Failure{"the code is neither a .metallib nor UTF-8 text", DC_BAD_CODE};
  return string;
}

}  // namespace dc::metal
