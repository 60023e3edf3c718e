#pragma once

#include <dotcompute/plugin.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "runtime/fork_guard.hpp"

namespace dc::detail {

/// An open device of a plugin. Everything made from it shares it, so that it is closed last.
class Driver {
 public:
  Driver(const dc_plugin& table, std::uint32_t index, std::string device_id);
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  ~Driver();

  /// Throws unless `status` is `DC_OK`. `action` completes "cannot ...".
  void check(dc_status status, std::string_view action) const {
    if (status != DC_OK) fail(status, action);
  }
  /// Throws `OutOfMemoryError` or `DeviceError`, with the plugin's reason.
  [[noreturn]] void fail(dc_status status, std::string_view action, std::uint64_t requested_bytes = 0) const;

  dc_device* device() const { return device_; }

  const dc_plugin& plugin;
  const std::string id;
  const ForkGuard fork_guard;

 private:
  dc_device* device_ = nullptr;
};

/// The deleter of a plugin's object.
struct Release {
  void operator()(dc_allocation* allocation) const;
  void operator()(dc_module* module) const;
  void operator()(dc_queue* queue) const;
  void operator()(dc_timestamp* timestamp) const;

  std::shared_ptr<Driver> driver;
};

template <class Object>
using Owned = std::unique_ptr<Object, Release>;

/// The plugin's reason for the calling thread's last failure.
std::string last_error(const dc_plugin& plugin);

}  // namespace dc::detail
