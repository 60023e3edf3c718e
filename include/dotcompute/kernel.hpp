/// What a kernel file includes. It compiles on the host too, and includes no standard header, which keeps a compile
/// ten times quicker than one that pulls in <cmath> and <algorithm>.
#pragma once

#include <dotcompute/kernel/atomic.hpp>
#include <dotcompute/kernel/attributes.hpp>
#include <dotcompute/kernel/bits.hpp>
#include <dotcompute/kernel/context.hpp>
#include <dotcompute/kernel/group.hpp>
#include <dotcompute/kernel/math.hpp>
#include <dotcompute/kernel/narrow_float.hpp>
#include <dotcompute/kernel/print.hpp>
#include <dotcompute/kernel/random.hpp>
#include <dotcompute/kernel/span.hpp>
#include <dotcompute/kernel/subgroup.hpp>
#include <dotcompute/kernel/vector.hpp>
#include <dotcompute/kernel/view.hpp>

#ifdef __DOTCOMPUTE__
#include <dotcompute/kernel/entry.hpp>
#endif
