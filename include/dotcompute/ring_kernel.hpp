/// What a file with ring kernels includes. A kernel that takes a `dc::Message` is a ring kernel: a handler that is
/// called for each message, and that the host starts with a `dc::RingSystem`.
#pragma once

#include <dotcompute/kernel.hpp>
#include <dotcompute/kernel/ring.hpp>

#ifdef __DOTCOMPUTE__
#include <dotcompute/kernel/ring_entry.hpp>
#endif
