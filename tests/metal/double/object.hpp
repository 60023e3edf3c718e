/// The double's objects, and how a method of the plugin's table gets its body.
#pragma once

#include <atomic>
#include <string>
#include <type_traits>
#include <utility>

#include "metal/api.hpp"
#include "metal/double/state.hpp"

#define DC_DOUBLE_EXPORT extern "C" __attribute__((visibility("default")))

namespace dc::metal::fake {

class Object : public NSObject {
 public:
  Object();
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object();

  /// Throws a `Violation` if the last reference may not go yet.
  virtual void check_end() const {}
  /// For one that the system itself holds for ever, and that is not counted.
  void make_permanent();

  std::atomic<int> references = 1;
  bool is_permanent = false;
};

struct Class : Object {
  std::string name;
  Object* (*create)() = nullptr;
  Object* (*allocate)() = nullptr;  ///< For a class whose objects need an initialiser with arguments.
};

template <class T, class... Arguments>
Ref<T> make(Arguments&&... arguments) {
  return Ref<T>::adopt(new T(std::forward<Arguments>(arguments)...));
}

template <class T>
Ref<T> hold(T& object) {
  return Ref<T>::retain(&object);
}

/// A violation unless it is an object that has not been freed.
Object& live(NSObject* object);

template <class T>
T& as(NSObject* object) {
  T* typed = dynamic_cast<T*>(&live(object));
  require(typed != nullptr, "an object is of the wrong class");
  return *typed;
}

/// A new reference, which is the caller's or the current pool's.
NSObject* hand_over(Object* object, bool is_owned);

using Body = void (*)();
/// `accepts` tells the receivers that it is for.
void add_method(const MethodRow& method, bool (*accepts)(Object& receiver), Body body, bool uses_stret);
Class& add_class(const char* name);

/// `body(Self& self, arguments...)` gives an object as a pointer or a `Ref`, whoever is to own it.
template <class Self, class Owner, class Result, class... Arguments, bool IsOfClass, class Lambda>
void implement(const Method<Owner, Result(Arguments...), IsOfClass>& method, Lambda /*body*/) {
  using Raw = typename Returned<Result>::type;
  const auto accepts = [](Object& receiver) {
    if constexpr (IsOfClass) return &receiver == &add_class(Owner::kName);
    return dynamic_cast<Self*>(&receiver) != nullptr;
  };
  const auto body = +[](NSObject* receiver, Selector selector, Arguments... arguments) -> Raw {
    try {
      if constexpr (std::is_convertible_v<Raw, NSObject*>) {
        const auto result = Lambda{}(as<Self>(receiver), arguments...);
        return static_cast<Raw>(hand_over(result, !std::is_same_v<Raw, Result>));
      } else {
        return static_cast<Raw>(Lambda{}(as<Self>(receiver), arguments...));
      }
    } catch (const Violation& violation) {
      report(reinterpret_cast<const char*>(selector), violation);
      return Raw();
    }
  };
  add_method(method, accepts, reinterpret_cast<Body>(body), needs_stret<Raw>());
}

/// Each is called once, when the library is loaded.
void implement_foundation();
void implement_devices();
void implement_libraries();
void implement_pipelines();
void implement_commands();
void implement_encoders();
void implement_shaders();

}  // namespace dc::metal::fake
