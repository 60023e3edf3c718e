#pragma once

#include <atomic>
#include <limits>
#include <optional>
#include <vector>

#include "bundle/digest.hpp"
#include "runtime/tiers/facts.hpp"

namespace dc::detail {

/// One build of a variant, loaded on a device.
struct Candidate {
  dc_kernel* kernel;
  bundle::Tuning tuning;

  /// Turns a launch of the whole grid with the generic code into one of this.
  void apply(dc_launch& launch) const;
};

/// Code for the launches that some assumptions admit, and the contest in which its candidates and the generic code
/// take turns at those launches. The const members are safe for any thread; the others need its owner's lock.
class Variant {
 public:
  /// 0 is the generic code, and the candidates follow.
  using Contender = std::size_t;

  /// It is made for launches of about `items`.
  Variant(bundle::Assumptions assumptions, double items, std::vector<Candidate> candidates, bundle::Digest key);

  const bundle::Assumptions& assumptions() const { return assumptions_; }
  /// Of its verdict in the cache.
  const bundle::Digest& key() const { return key_; }
  bool suits(Facts facts) const;
  bool is_settled() const { return is_settled_.load(std::memory_order_acquire); }
  /// Null for the generic code.
  const Candidate* code(Contender contender) const { return contender != 0 ? &candidates_[contender - 1] : nullptr; }
  /// The quickest so far.
  const Candidate* leader() const { return code(leader_.load(std::memory_order_relaxed)); }
  /// Once it is settled.
  double speedup() const { return speedup_; }

  /// Who should run the next launch, and be timed. Nobody while the times that matter are still to come.
  std::optional<Contender> next_turn() const;
  void begin_turn(Contender contender) { ++scores_[contender].begun; }
  /// May settle it. A turn whose time is not known counts too, so that the contest ends.
  void end_turn(Contender contender, std::optional<double> milliseconds, double items);
  void settle(Contender winner, double speedup);

 private:
  struct Score {
    unsigned begun = 0;
    unsigned ended = 0;
    double best = std::numeric_limits<double>::infinity();  ///< For an item.
  };

  bool is_in(Contender contender) const;

  const bundle::Assumptions assumptions_;
  const double items_;
  const std::vector<Candidate> candidates_;
  const bundle::Digest key_;
  std::vector<Score> scores_;
  std::atomic<Contender> leader_ = 0;
  double speedup_ = 0;
  std::atomic<bool> is_settled_ = false;
};

inline double items_of(Facts facts) {
  const Facts grid = facts.subspan(bundle::fact::kGrid, 3);
  return static_cast<double>(grid[0]) * static_cast<double>(grid[1]) * static_cast<double>(grid[2]);
}

}  // namespace dc::detail
