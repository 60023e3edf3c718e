/// How the rebindings of one run change a program.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "runtime/graph/command.hpp"

namespace dc::detail {

/// What lies within `range` of `from` is taken from `to`, where that range starts at `begin`.
struct Move {
  const Storage* from;
  Range range;
  Storage* to;
  std::size_t begin;

  bool takes(const Operand& operand) const { return operand.storage == from && range.covers(operand.range); }
  Operand apply(const Operand& operand) const {
    const std::size_t first = operand.range.begin - range.begin + begin;
    return {to, {first, first + operand.range.size()}, operand.access};
  }
  bool operator==(const Move& other) const {
    return from == other.from && to == other.to && begin == other.begin && range.begin == other.range.begin &&
           range.end == other.range.end;
  }
};

inline Operand moved(const Operand& operand, std::span<const Move> moves) {
  for (const Move& move : moves) {
    if (move.takes(operand)) return move.apply(operand);
  }
  return operand;
}

struct Changes {
  std::vector<Move> moves;
  std::map<std::uint32_t, std::vector<std::byte>> scalars;  ///< Whole blocks, by step.

  /// The result may be in `room`.
  std::span<const Operand> operands(std::span<const Operand> own, std::vector<Operand>& room) const {
    if (moves.empty()) return own;
    room.clear();
    for (const Operand& operand : own) room.push_back(moved(operand, moves));
    return room;
  }
  const std::vector<std::byte>& bytes(std::uint32_t step, const Command& command) const {
    const auto changed = scalars.find(step);
    return changed != scalars.end() ? changed->second : command.bytes;
  }
};

}  // namespace dc::detail
