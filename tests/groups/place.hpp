#pragma once

#include <dotcompute/kernel.hpp>

inline int group_items(const dc::Context& ctx) {
  return static_cast<int>(ctx.group_size.x * ctx.group_size.y * ctx.group_size.z);
}

/// The item's number when groups are counted one after another.
inline int place(const dc::Context& ctx) {
  const dc::Index group = ctx.group_id.x + ctx.group_count.x * ctx.group_id.y;
  return static_cast<int>(group * group_items(ctx) + ctx.local_index);
}
