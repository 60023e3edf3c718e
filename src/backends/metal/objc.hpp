/// Objective-C from plain C++: typed messages, ownership, autorelease pools and blocks.
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

namespace dc::metal {

using UInteger = std::uint64_t;
using Integer = std::int64_t;
/// A `bool` on arm64, which is passed in the same way.
using Bool = signed char;
using Selector = const struct OpaqueSelector*;

/// Classes and protocols are empty types that derive from this one. Only pointers to them exist.
struct NSObject {
  static constexpr const char* kName = "NSObject";
};

/// The C functions of the system. `start_driver` fills it in.
struct Driver {
  void (*objc_msgSend)();
  void (*objc_msgSend_stret)();
  Selector (*sel_registerName)(const char* name);
  NSObject* (*objc_getClass)(const char* name);
  NSObject* (*objc_alloc)(NSObject* type);
  NSObject* (*objc_alloc_init)(NSObject* type);
  NSObject* (*objc_retain)(NSObject* object);
  void (*objc_release)(NSObject* object);
  void* (*objc_autoreleasePoolPush)();
  void (*objc_autoreleasePoolPop)(void* pool);
  NSObject* (*dispatch_data_create)(const void* bytes, std::size_t size, void* queue, void* destructor);
  NSObject* (*MTLCopyAllDevices)();
  NSObject* (*MTLCreateSystemDefaultDevice)();
  Bool (*MPSSupportsMTLDevice)(NSObject* device);  ///< From `open_shaders`.
  void* stack_block_class;
  int macos;  ///< Its major version.
};
inline Driver driver;

/// Owns one reference, or none.
template <class T>
class Ref {
 public:
  Ref() = default;
  Ref(const Ref& other) : Ref(retain(other.object_)) {}
  Ref(Ref&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (object_ != nullptr) driver.objc_release(object_);
  }

  static Ref adopt(NSObject* owned) { return Ref{static_cast<T*>(owned)}; }
  static Ref retain(T* borrowed) { return adopt(borrowed != nullptr ? driver.objc_retain(borrowed) : nullptr); }
  /// `[[T alloc] init]`
  static Ref make() { return adopt(driver.objc_alloc_init(driver.objc_getClass(T::kName))); }

  T* get() const { return object_; }
  operator T*() const { return object_; }

 private:
  explicit Ref(T* object) : object_(object) {}

  T* object_ = nullptr;
};

/// Every message is sent inside one of these, since any may autorelease. A result that is no `Ref` lasts until it ends.
class AutoreleasePool {
 public:
  AutoreleasePool() : pool_(driver.objc_autoreleasePoolPush()) {}
  AutoreleasePool(const AutoreleasePool&) = delete;
  AutoreleasePool& operator=(const AutoreleasePool&) = delete;
  ~AutoreleasePool() { driver.objc_autoreleasePoolPop(pool_); }

 private:
  void* pool_;
};

/// A block that takes one object and captures two plain pointers, laid out as Clang's block ABI has it. Whoever keeps
/// it makes a copy.
struct Block {
  struct Descriptor {
    unsigned long reserved;
    unsigned long size;
  };

  Block(void (*body)(const Block* self, NSObject* argument), void* first, void* second)
      : invoke(body), captured{first, second} {
    static const Descriptor kDescriptor{0, sizeof(Block)};
    descriptor = &kDescriptor;
  }

  void* isa = driver.stack_block_class;
  int flags = 0;
  int reserved = 0;
  void (*invoke)(const Block* self, NSObject* argument);
  const Descriptor* descriptor = nullptr;
  void* captured[2];
};

/// How a result of type `T` crosses the ABI.
template <class T>
struct Returned : std::type_identity<T> {};
template <class T>
struct Returned<Ref<T>> : std::type_identity<T*> {};

/// Whether such a result needs `objc_msgSend_stret`, which only x86-64 has.
template <class T>
constexpr bool needs_stret() {
#ifdef __x86_64__
  if constexpr (std::is_class_v<T>) return sizeof(T) > 16;
#endif
  return false;
}

/// Objective-C's code for a type, with `Z` for `BOOL`.
template <class T>
std::string encoding_of() {
  using Pointee = std::remove_const_t<std::remove_pointer_t<T>>;
  if constexpr (std::is_pointer_v<T>) {
    if constexpr (std::is_base_of_v<NSObject, Pointee>) {
      return "@";
    } else if constexpr (std::is_same_v<Pointee, Block>) {
      return "@?";
    } else {
      return "^" + encoding_of<Pointee>();
    }
  } else if constexpr (std::is_class_v<T>) {
    return T::kEncoding;
  } else {
    constexpr const char* kCode = std::is_void_v<T>                  ? "v"
                                  : std::is_same_v<T, Bool>          ? "Z"
                                  : std::is_same_v<T, char>          ? "c"
                                  : std::is_same_v<T, std::uint8_t>  ? "C"
                                  : std::is_same_v<T, std::uint32_t> ? "I"
                                  : std::is_same_v<T, Integer>       ? "q"
                                  : std::is_same_v<T, UInteger>      ? "Q"
                                  : std::is_same_v<T, double>        ? "d"
                                                                     : nullptr;
    static_assert(kCode != nullptr);
    return kCode;
  }
}

inline constexpr int kOldestMacos = 12;

/// The major versions of macOS on which a method is used: from `first`, and below `end` unless that is zero.
struct Releases {
  bool include(int macos) const { return macos >= first && (end == 0 || macos < end); }

  int first = kOldestMacos;
  int end = 0;
};

/// Every object of a type `Row` that derives from this is in one list. They are globals.
template <class Row>
class Listed {
 public:
  Listed& operator=(const Listed&) = delete;

  template <class Visit>
  static void for_each(Visit visit) {
    for (const Listed* row = last_; row != nullptr; row = row->previous_) visit(static_cast<const Row&>(*row));
  }

 private:
  friend Row;
  Listed() : previous_(std::exchange(last_, this)) {}
  Listed(const Listed&) = delete;

  static inline const Listed* last_ = nullptr;
  const Listed* previous_;
};

/// What a method's C++ type claims about it.
struct MethodRow : Listed<MethodRow> {
  struct Claims {
    const char* owner;
    const char* name;
    Releases releases;
    bool is_of_class;
    bool returns_owned;
    std::string (*encoding)();  ///< Of the result and then each argument, with spaces between.
  };

  explicit MethodRow(const Claims& made) : claims(made) {}
  bool is_available() const { return claims.releases.include(driver.macos); }

  Claims claims;
  mutable Selector selector = nullptr;
};

template <class Owner, class Signature, bool IsOfClass = false>
class Method;

/// A result of type `Ref` is owned by the caller, and any other object is borrowed.
template <class Owner, class Result, class... Arguments, bool IsOfClass>
class Method<Owner, Result(Arguments...), IsOfClass> : public MethodRow {
 public:
  using Raw = typename Returned<Result>::type;

  explicit Method(const char* name, Releases releases = {})
      : MethodRow({Owner::kName, name, releases, IsOfClass, kReturnsOwned, encode}) {}

  Result operator()(Owner* self, Arguments... arguments) const
    requires(!IsOfClass)
  {
    return send(self, arguments...);
  }
  Result operator()(Arguments... arguments) const
    requires IsOfClass
  {
    return send(driver.objc_getClass(Owner::kName), arguments...);
  }

 private:
  static constexpr bool kReturnsOwned = !std::is_same_v<Raw, Result>;

  static std::string encode() { return (encoding_of<Raw>() + ... + (" " + encoding_of<Arguments>())); }

  Result send(NSObject* self, Arguments... arguments) const {
    const auto call = reinterpret_cast<Raw (*)(NSObject*, Selector, Arguments...)>(
        needs_stret<Raw>() ? driver.objc_msgSend_stret : driver.objc_msgSend);
    if constexpr (kReturnsOwned) {
      return Result::adopt(call(self, selector, arguments...));
    } else {
      return call(self, selector, arguments...);
    }
  }
};

template <class Owner, class Signature>
using ClassMethod = Method<Owner, Signature, true>;

/// A value of one of Apple's enumerations.
struct Constant : Listed<Constant> {
  Constant(const char* full_name, UInteger number) : name(full_name), value(number) {}
  operator UInteger() const { return value; }

  const char* name;
  UInteger value;
};

}  // namespace dc::metal
