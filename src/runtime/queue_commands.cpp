/// The commands of a queue that work on buffers.
#include <dotcompute/error.hpp>

#include <algorithm>
#include <array>

#include "runtime/arguments.hpp"
#include "runtime/device_state.hpp"
#include "runtime/group_size.hpp"
#include "runtime/internals.hpp"
#include "runtime/module_state.hpp"
#include "runtime/queue_state.hpp"
#include "runtime/storage.hpp"
#include "runtime/text.hpp"

namespace dc::detail {
namespace {

/// Holds the lock of each buffer among some operands.
class OperandLocks {
 public:
  explicit OperandLocks(std::span<const Operand> operands) {
    for (const Operand& operand : operands) {
      if (!operand.range.empty()) storages_[count_++] = operand.storage;
    }
    std::sort(storages_.begin(), storages_.begin() + count_, std::less{});
    count_ = std::unique(storages_.begin(), storages_.begin() + count_) - storages_.begin();
    std::size_t locked = 0;
    try {
      for (; locked < count_; ++locked) storages_[locked]->lock();
    } catch (...) {
      unlock(locked);
      throw;
    }
  }
  OperandLocks(const OperandLocks&) = delete;
  OperandLocks& operator=(const OperandLocks&) = delete;
  ~OperandLocks() { unlock(count_); }

 private:
  void unlock(std::size_t count) {
    while (count > 0) storages_[--count]->unlock();
  }

  std::array<Storage*, kMaxBindings> storages_;
  std::size_t count_ = 0;
};

std::string parameter_name(const Signature& signature, std::size_t binding) {
  return std::ranges::find_if(signature.parameters,
                              [&](const Parameter& parameter) {
                                return parameter.kind == Parameter::Kind::Buffer && parameter.binding == binding;
                              })
      ->name;
}

}  // namespace

/// `describe(i)` starts an error about operand `i`. `submit()` enqueues the command once `bindings` are filled in.
template <class Describe, class Submit>
Event QueueState::run(std::span<const Operand> operands, std::span<dc_binding> bindings, Describe describe,
                      Submit submit) {
  driver_->fork_guard.check();
  const OperandLocks locks{operands};
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const auto& [storage, range, access] = operands[i];
    if (range.empty()) continue;
    const std::string conflict = storage->view_conflict(range, access);
    if (!conflict.empty()) throw ArgumentError{text(describe(i), ": ", conflict)};
  }
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const auto& [storage, range, access] = operands[i];
    bindings[i] = range.empty() ? dc_binding{} : storage->prepare(*this, range, access);
  }
  const std::uint64_t sequence = submit();
  for (const auto& [storage, range, access] : operands) {
    if (!range.empty()) storage->commit(*this, sequence, range, access);
  }
  return Internals::event(handle(), sequence);
}

Event QueueState::launch(const BoundLaunch& launch) {
  if (launch.grid.empty()) return Internals::event(handle(), submitted());
  const bundle::Kernel& kernel = launch.module->kernel(launch.index);
  const LoadedKernel& loaded = launch.module->load(launch.index, *device(), driver_.get());
  const Index3 grid = launch.grid.size();
  const Index3 group = group_size(launch.grid, *device(), loaded.build.max_group_size, kernel.signature);

  std::unique_ptr<Journal> journal;
  if (loaded.checks != nullptr || !kernel.formats.empty()) {
    driver_->fork_guard.check();
    settle(journals_.launch_to_wait_for());
    journal = journals_.take(*device(), launch.module, kernel, loaded.checks);
  }

  std::array<dc_binding, kMaxBindings + 1> bindings;
  dc_launch native{.kernel = loaded.handle,
                   .grid_size = {grid.x, grid.y, grid.z},
                   .group_size = {group.x, group.y, group.z},
                   .grid_offset = {},
                   .grid_end = {grid.x, grid.y, grid.z},
                   .bindings = bindings.data(),
                   .binding_count = kernel.signature.binding_count,
                   .scalar_size = kernel.signature.scalar_size,
                   .scalars = launch.scalars.data(),
                   .tag = 0,
                   .shared_bytes = launch.shared_bytes,
                   .checked = loaded.checks != nullptr ? 1U : 0U};
  const auto describe = [&](std::size_t binding) {
    return text("launch '", kernel.signature.name, "': parameter '", parameter_name(kernel.signature, binding), "'");
  };
  return run(launch.operands, bindings, describe,
             [&] { return submit_launch(native, bindings, launch.module, kernel, std::move(journal)); });
}

Event QueueState::copy(Operand from, Operand to) {
  const Operand operands[] = {from, to};
  dc_binding bindings[2];
  return run(
      operands, bindings, [](std::size_t) { return "copy"; },
      [&] { return to.range.empty() ? submitted() : submit_copy(bindings[0], bindings[1]); });
}

Event QueueState::fill(Operand to, std::span<const std::byte> element) {
  dc_binding binding;
  return run(
      {&to, 1}, {&binding, 1}, [](std::size_t) { return "fill"; },
      [&] { return to.range.empty() ? submitted() : submit_fill(binding, element); });
}

Event QueueState::upload(const std::byte* from, Operand to) {
  dc_binding binding;
  return run(
      {&to, 1}, {&binding, 1}, [](std::size_t) { return "upload"; },
      [&] { return to.range.empty() ? submitted() : submit_upload(from, binding); });
}

Event QueueState::download(Operand from, std::byte* to) {
  dc_binding binding;
  return run(
      {&from, 1}, {&binding, 1}, [](std::size_t) { return "download"; },
      [&] { return from.range.empty() ? submitted() : submit_download(binding, to); });
}

}  // namespace dc::detail
