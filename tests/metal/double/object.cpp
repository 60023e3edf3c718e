/// The Objective-C runtime: references, pools, classes and the search for a method.
#include "metal/double/object.hpp"

#include <algorithm>
#include <map>
#include <string_view>
#include <unordered_set>
#include <vector>

namespace dc::metal::fake {
namespace {

struct Implementation {
  Releases releases;
  bool (*accepts)(Object& receiver);
  Body body;
  bool uses_stret;
};

/// Never freed. The tables are complete once the library is loaded.
struct Runtime {
  std::map<std::string, std::vector<Implementation>, std::less<>> methods;
  std::map<std::string, Class*, std::less<>> classes;
  std::mutex mutex;
  std::unordered_set<const NSObject*> objects;
};

Runtime& runtime() {
  static auto* only = new Runtime;
  return *only;
}

struct Pool {
  Pool* outer;
  std::vector<NSObject*> objects;
};
thread_local Pool* current_pool = nullptr;

void change_count(int change) {
  const std::lock_guard lock{state().mutex};
  state().counters.objects += change;
}

template <class Action>
auto reporting(const char* where, Action action) {
  try {
    return action();
  } catch (const Violation& violation) {
    report(where, violation);
    return decltype(action())();
  }
}

}  // namespace

Object::Object() {
  change_count(1);
  const std::lock_guard lock{runtime().mutex};
  runtime().objects.insert(this);
}

Object::~Object() {
  change_count(-1);
  const std::lock_guard lock{runtime().mutex};
  runtime().objects.erase(this);
}

void Object::make_permanent() {
  is_permanent = true;
  change_count(-1);
}

Object& live(NSObject* object) {
  require(object != nullptr, "an object is nil");
  const std::lock_guard lock{runtime().mutex};
  require(runtime().objects.contains(object), "an object has been freed, or never was one");
  return *static_cast<Object*>(object);
}

NSObject* hand_over(Object* object, bool is_owned) {
  if (object == nullptr) return nullptr;
  ++object->references;
  if (!is_owned) current_pool->objects.push_back(object);
  return object;
}

void add_method(const MethodRow& method, bool (*accepts)(Object&), Body body, bool uses_stret) {
  runtime().methods[method.claims.name].push_back({method.claims.releases, accepts, body, uses_stret});
  if (method.claims.is_of_class) add_class(method.claims.owner);
}

Class& add_class(const char* name) {
  if (const auto known = runtime().classes.find(name); known != runtime().classes.end()) return *known->second;
  auto* made = new Class;
  made->name = name;
  made->make_permanent();
  return *(runtime().classes[name] = made);
}

/// For the trampolines of send.cpp. A selector is its name.
extern "C" Body dc_double_find_method(NSObject* receiver, const char* selector, int uses_stret) {
  const Body found = reporting(selector, [&] {
    require(current_pool != nullptr, "the thread has no autorelease pool");
    Object& object = live(receiver);
    const auto named = runtime().methods.find(std::string_view{selector});
    require(named != runtime().methods.end(), "no class has this selector");
    const auto method = std::ranges::find_if(named->second, [&](const auto& each) { return each.accepts(object); });
    require(method != named->second.end(), "the object does not know this selector");
    require(method->releases.include(macos()), "the selector is not for this version of macOS");
    require(method->uses_stret == (uses_stret != 0), "objc_msgSend_stret is for large structs, and only for those");
    return method->body;
  });
  return found != nullptr ? found : reinterpret_cast<Body>(+[]() -> void* { return nullptr; });
}

DC_DOUBLE_EXPORT const char* sel_registerName(const char* name) {
  const auto known = runtime().methods.find(std::string_view{name});
  return known != runtime().methods.end() ? known->first.c_str() : "an unknown selector";
}

DC_DOUBLE_EXPORT NSObject* objc_getClass(const char* name) {
  const auto known = runtime().classes.find(name);
  return known != runtime().classes.end() ? known->second : nullptr;
}

DC_DOUBLE_EXPORT NSObject* objc_alloc(NSObject* type) {
  return reporting("objc_alloc", [&]() -> NSObject* {
    require(as<Class>(type).allocate != nullptr, "the class has no initialiser with arguments");
    return as<Class>(type).allocate();
  });
}

DC_DOUBLE_EXPORT NSObject* objc_alloc_init(NSObject* type) {
  return reporting("objc_alloc_init", [&]() -> NSObject* {
    require(as<Class>(type).create != nullptr, "the class has no plain init");
    return as<Class>(type).create();
  });
}

DC_DOUBLE_EXPORT NSObject* objc_retain(NSObject* object) {
  reporting("objc_retain", [&] { ++live(object).references; });
  return object;
}

DC_DOUBLE_EXPORT void objc_release(NSObject* object) {
  reporting("objc_release", [&] {
    Object& released = live(object);
    if (--released.references != 0) return;
    if (released.is_permanent) {
      ++released.references;
      throw Violation{"an object is released more often than it was retained"};
    }
    reporting("objc_release", [&] { released.check_end(); });
    delete &released;
  });
}

DC_DOUBLE_EXPORT void* objc_autoreleasePoolPush() { return current_pool = new Pool{current_pool, {}}; }

DC_DOUBLE_EXPORT void objc_autoreleasePoolPop(void* pool) {
  reporting("objc_autoreleasePoolPop", [&] {
    require(pool != nullptr && pool == current_pool, "the pool is not this thread's innermost");
    for (NSObject* object : current_pool->objects) objc_release(object);
    delete std::exchange(current_pool, current_pool->outer);
  });
}

namespace {

[[maybe_unused]] const bool is_loaded = [] {
  driver.objc_retain = objc_retain;
  driver.objc_release = objc_release;
  driver.objc_autoreleasePoolPush = objc_autoreleasePoolPush;
  driver.objc_autoreleasePoolPop = objc_autoreleasePoolPop;
  implement_foundation();
  implement_devices();
  implement_libraries();
  implement_pipelines();
  implement_commands();
  implement_encoders();
  implement_shaders();
  return true;
}();

}  // namespace
}  // namespace dc::metal::fake
