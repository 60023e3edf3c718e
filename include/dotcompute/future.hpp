#pragma once

#include <dotcompute/detail/api.hpp>
#include <dotcompute/time.hpp>

#include <coroutine>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

namespace dc {

template <class T>
class Future;

namespace detail {

class FutureState;

template <class T>
Future<T> future_of(std::shared_ptr<FutureState> state) {
  return Future<T>{std::move(state)};
}

class DC_API AnyFuture {
 public:
  AnyFuture(const AnyFuture&) = default;
  AnyFuture& operator=(const AnyFuture&) = default;

  /// Whether `get` would return or throw at once.
  bool ready() const;
  /// These throw the failure, as `get` and the waits of an `Event` do. `wait_for` is false if the time runs out first.
  void wait() const;
  bool wait_for(Duration timeout) const;

  bool await_ready() const { return ready(); }
  void await_suspend(std::coroutine_handle<> coroutine) const {
    when_ready([coroutine] { coroutine.resume(); });
  }

 protected:
  explicit AnyFuture(std::shared_ptr<FutureState> state) : state_(std::move(state)) {}

  const void* value() const;
  void when_ready(std::function<void()> action) const;

 private:
  std::shared_ptr<FutureState> state_;
};

}  // namespace detail

/// A result to come. Copies share it, and dropping them all neither waits nor cancels.
///
/// `co_await` gives what `get` does, in a coroutine of any type. One that has to wait goes on in a thread of the
/// library, where it may block and may call the library.
template <class T>
class Future : public detail::AnyFuture {
 public:
  /// Waits, and returns the result or throws the failure, as often as it is called.
  T get() const {
    if constexpr (std::is_void_v<T>) {
      value();
    } else {
      return *static_cast<const T*>(value());
    }
  }

  /// Calls `callback` in a thread of the library once this is ready. What it throws is logged.
  void then(std::function<void(const Future&)> callback) const {
    when_ready([self = *this, callback = std::move(callback)] { callback(self); });
  }

  T await_resume() const { return get(); }

 private:
  friend Future detail::future_of<T>(std::shared_ptr<detail::FutureState>);
  explicit Future(std::shared_ptr<detail::FutureState> state) : AnyFuture(std::move(state)) {}
};

}  // namespace dc
