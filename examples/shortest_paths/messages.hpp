#pragma once

/// Lengths are whole numbers of a small unit, so that every device adds them alike.
using Length = long long;
inline constexpr Length kUnreached = 0x7FFF'FFFF'FFFF'FFFF;

struct Arc {
  Length length;
  int to;
};

/// A way to a node; or the news that its neighbours have been told of one.
struct Offer {
  Length distance;
  int node;
  bool is_receipt;
};

struct Visit {
  Length distance;
  int node;
};
