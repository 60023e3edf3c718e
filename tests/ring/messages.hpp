#pragma once

namespace messages {

/// Its last two words follow from the first two, so a torn one shows.
struct Note {
  unsigned source;
  unsigned number;
  unsigned check[2];

  static constexpr Note make(unsigned source, unsigned number) {
    return {source, number, {(number + 1) * 0x9E3779B9U ^ source, ~(source * 0x85EBCA6BU + number * 0xC2B2AE35U)}};
  }
  constexpr bool is_whole() const {
    return check[0] == make(source, number).check[0] && check[1] == make(source, number).check[1];
  }
};

inline constexpr unsigned kMostSources = 64;

/// What a lane has seen of the notes that are numbered from 0 by each source.
struct Audit {
  unsigned received = 0;
  unsigned torn = 0;
  unsigned repeated = 0;  ///< Or out of order.
  unsigned skipped = 0;
  unsigned next[kMostSources] = {};
};

struct Tally {
  int count = 0;
  int last = -1;
  long sum = 0;
};

struct Tagged {
  int lane;
  int value;
};

/// As large as a message can be, with padding.
struct alignas(16) Parcel {
  char first;
  unsigned words[61];
  short last[3];
};

}  // namespace messages
