#pragma once

#include <dotcompute/plugin.h>

#include <vector>

#include "metal/device.hpp"

struct dc_timestamp {
  double seconds = 0;
};

namespace dc::metal {

/// The commands that share one command buffer. Consecutive ones of a kind share an encoder too.
class Batch {
 public:
  /// Blocks while the queue has as many unfinished command buffers as Metal allows.
  Batch(Device& device, MTLCommandQueue* queue);
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;
  ~Batch() { end_encoder(); }

  /// Each lasts until the next call of this class. They throw DC_BUSY if Metal gives no encoder.
  MTLComputeCommandEncoder* compute();
  MTLBlitCommandEncoder* blit();
  /// For a library that makes encoders of its own.
  MTLCommandBuffer* without_encoder();
  void wait_for(const Ref<MTLSharedEvent>& event, UInteger value);
  /// Ends the batch with a reading of the GPU's clock.
  void end_with(dc_timestamp& timestamp);

  /// For each command, with the work-items or words that it touches.
  void count(std::uint64_t items);
  /// Before a command that writes the binding. The host's copy of a managed buffer is then brought up to date.
  void will_write(const dc_binding& binding);
  /// Whether more would put it at risk from the watchdog, which limits the time of a whole command buffer.
  bool is_full() const;

  /// The event is signalled with `last` at the end.
  void commit(MTLSharedEvent* event, const Block& on_completion);
  /// From the completion handler. A failure loses the device.
  void complete(MTLSharedEvent* event) noexcept;
  bool is_complete() const { return is_complete_; }
  /// Once this and all earlier batches are complete. `clock` is the latest time that the queue has seen.
  void read_clock(double& clock) const;

  std::uint64_t last = 0;  ///< The number of its last command.

 private:
  template <class Encoder, class Make>
  Encoder* encoder(Ref<Encoder>& current, const Make& make);
  void end_encoder();

  Device& device_;
  Ref<MTLCommandBuffer> commands_;
  Ref<MTLComputeCommandEncoder> compute_;
  Ref<MTLBlitCommandEncoder> blit_;
  std::vector<Ref<MTLSharedEvent>> awaited_;  ///< Their queues may go first.
  std::vector<Ref<MTLBuffer>> managed_;
  dc_timestamp* timestamp_ = nullptr;
  std::size_t command_count_ = 0;
  std::uint64_t item_count_ = 0;
  bool is_complete_ = false;
};

}  // namespace dc::metal
