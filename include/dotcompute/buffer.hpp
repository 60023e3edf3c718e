#pragma once

#include <dotcompute/api.hpp>
#include <dotcompute/element.hpp>

#include <array>
#include <bit>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace dc {
namespace detail {

class Storage;

/// A run of a buffer's bytes: what the typed classes below are made of. Without storage it is empty.
struct DC_API Region {
  std::shared_ptr<Storage> storage;
  std::size_t offset = 0;
  std::size_t size = 0;

  Region() = default;
  Region(std::shared_ptr<Storage> whole, std::size_t first, std::size_t bytes)
      : storage(std::move(whole)), offset(first), size(bytes) {}
  Region(const Region&) = default;
  Region(Region&& other) noexcept
      : storage(std::move(other.storage)), offset(std::exchange(other.offset, 0)), size(std::exchange(other.size, 0)) {}
  Region& operator=(Region other) noexcept {
    storage.swap(other.storage);
    offset = other.offset;
    size = other.size;
    return *this;
  }

  Region slice(Index first, Index count, std::size_t element_size) const;
  void get(Index index, std::size_t element_size, void* to) const;
  void copy_to(void* to) const;
  /// Begins host access, which lasts until `close`.
  void* open(bool write) const;
  void close(bool write) const noexcept;
  std::string name() const;
  void rename(std::string_view name) const;
};

}  // namespace detail

template <Element T>
class View;

/// A buffer's elements in host memory, for as long as this object lives; `T` is const for reading. Meanwhile, work that
/// would write them, or read them while they are open for writing, is refused with an `ArgumentError`.
template <Element T>
class HostView {
 public:
  HostView(HostView&& other) noexcept : region_(std::move(other.region_)), data_(std::exchange(other.data_, nullptr)) {}
  HostView& operator=(HostView&& other) noexcept {
    HostView taken{std::move(other)};
    std::swap(region_, taken.region_);
    std::swap(data_, taken.data_);
    return *this;
  }
  ~HostView() { region_.close(!std::is_const_v<T>); }

  T* data() const { return data_; }
  std::size_t size() const { return region_.size / sizeof(T); }
  bool empty() const { return region_.size == 0; }
  T* begin() const { return data_; }
  T* end() const { return data_ + size(); }
  T& operator[](std::size_t index) const { return data_[index]; }

 private:
  template <Element>
  friend class View;

  explicit HostView(detail::Region region)
      : region_(std::move(region)), data_(static_cast<T*>(region_.open(!std::is_const_v<T>))) {}

  detail::Region region_;
  T* data_;
};

/// All or part of a buffer, which it keeps alive. As with `std::span`, it is `View<const T>` that forbids writing.
///
/// `get`, `to_vector`, `read` and `write` wait for the work that they depend on, and move data if they must.
template <Element T>
class View {
 public:
  using element_type = T;
  using value_type = std::remove_const_t<T>;

  View() = default;
  explicit View(detail::Region region) : region_(std::move(region)) {}
  template <std::same_as<value_type> U>
    requires std::is_const_v<T>
  View(const View<U>& other) : region_(other.region()) {}

  std::size_t size() const { return region_.size / sizeof(T); }
  std::size_t size_bytes() const { return region_.size; }
  bool empty() const { return region_.size == 0; }
  /// Of the buffer.
  std::string name() const { return region_.name(); }

  /// `count` elements from `first` on.
  [[nodiscard]] View slice(detail::Integer first, detail::Integer count) const {
    return View{region_.slice(first.value, count.value, sizeof(T))};
  }

  /// Moves one element only.
  value_type get(detail::Integer index) const {
    std::array<std::byte, sizeof(T)> bytes;
    region_.get(index.value, sizeof(T), bytes.data());
    return std::bit_cast<value_type>(bytes);
  }

  std::vector<value_type> to_vector() const {
    if constexpr (std::is_same_v<value_type, bool>) {
      const auto flags = std::make_unique<bool[]>(size());
      region_.copy_to(flags.get());
      return std::vector<bool>(flags.get(), flags.get() + size());
    } else {
      std::vector<value_type> all(size(), std::bit_cast<value_type>(std::array<std::byte, sizeof(T)>{}));
      region_.copy_to(all.data());
      return all;
    }
  }

  [[nodiscard]] HostView<const T> read() const { return HostView<const T>{region_}; }
  /// The elements start with their current values.
  [[nodiscard]] HostView<T> write() const
    requires(!std::is_const_v<T>)
  {
    return HostView<T>{region_};
  }

  /// For the library's own use.
  const detail::Region& region() const { return region_; }

 private:
  detail::Region region_;
};

/// An array that any device can use: each range moves to where it is needed, and memory is allocated in each place at
/// its first use there. Copies of a `Buffer` share the elements, and work in flight keeps them alive. A `const Buffer`
/// is read-only. The members are those of `View`.
template <Element T>
  requires(!std::is_const_v<T>)
class Buffer {
 public:
  using value_type = T;

  /// Has no elements. `Runtime::buffer` and `Queue::buffer` make others.
  Buffer() = default;
  explicit Buffer(detail::Region region) : all_(std::move(region)) {}

  operator View<T>() { return all_; }
  operator View<const T>() const { return all_; }

  std::size_t size() const { return all_.size(); }
  std::size_t size_bytes() const { return all_.size_bytes(); }
  bool empty() const { return all_.empty(); }

  /// Gives the buffer a name for errors and logs, and returns it.
  Buffer named(std::string_view name) {
    region().rename(name);
    return *this;
  }
  std::string name() const { return all_.name(); }

  [[nodiscard]] View<T> slice(detail::Integer first, detail::Integer count) { return all_.slice(first, count); }
  [[nodiscard]] View<const T> slice(detail::Integer first, detail::Integer count) const {
    return all_.slice(first, count);
  }

  T get(detail::Integer index) const { return all_.get(index); }
  std::vector<T> to_vector() const { return all_.to_vector(); }
  [[nodiscard]] HostView<const T> read() const { return all_.read(); }
  [[nodiscard]] HostView<T> write() { return all_.write(); }

  /// For the library's own use.
  const detail::Region& region() const { return all_.region(); }

 private:
  View<T> all_;
};

/// Asks `Runtime::buffer` for elements with unspecified values.
struct Uninitialized {
  explicit Uninitialized() = default;
};
inline constexpr Uninitialized uninitialized{};

namespace detail {

template <class B>
struct BufferTraits {};
template <class T>
struct BufferTraits<Buffer<T>> : std::type_identity<T> {};
template <class T>
struct BufferTraits<const Buffer<T>> : std::type_identity<const T> {};
template <class T>
struct BufferTraits<View<T>> : std::type_identity<T> {};
template <class T>
struct BufferTraits<const View<T>> : std::type_identity<T> {};

/// With `const` if `B` is read-only.
template <class B>
using BufferElement = typename BufferTraits<std::remove_reference_t<B>>::type;

}  // namespace detail

/// A `Buffer` or a `View`.
template <class B>
concept BufferRange = requires { typename detail::BufferElement<B>; };

}  // namespace dc
