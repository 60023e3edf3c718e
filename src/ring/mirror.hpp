#pragma once

#include <vector>

#include "ring/machine.hpp"

namespace dc::detail::ring {

/// Keeps the host's window and a device's copy of it in step, between launches. Only whole letters cross.
class Mirror {
 public:
  Mirror(Machine& machine, QueueState& queue);

  /// Enqueues the upload of new letters, and of the room that receivers have made.
  void to_device();
  /// Waits. Hands over new letters and room, and returns the pulse.
  Word to_host();

 private:
  void upload(Stretch stretch);
  void download(Stretch stretch);
  void send_letters(const Inlets& inlets, std::vector<Word>& sent);
  void fetch_letters(const Outlet& outlet, Word first);
  void hand_over_letters(const Outlet& outlet, Word& next);

  Machine& machine_;
  QueueState& queue_;
  std::vector<Word> staged_;  ///< A window that only this thread and the queue use.
  std::vector<Word> summary_;
  std::vector<std::vector<Word>> sent_;  ///< For each inlet, the position up to which the device has its letters.
  std::vector<Word> received_;           ///< Likewise for each outlet and the host.
};

}  // namespace dc::detail::ring
