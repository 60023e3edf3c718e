/// The whole host API.
#pragma once

#include <dotcompute/argument.hpp>
#include <dotcompute/buffer.hpp>
#include <dotcompute/compare.hpp>
#include <dotcompute/compile_options.hpp>
#include <dotcompute/device.hpp>
#include <dotcompute/device_pool.hpp>
#include <dotcompute/element.hpp>
#include <dotcompute/error.hpp>
#include <dotcompute/event.hpp>
#include <dotcompute/foreign.hpp>
#include <dotcompute/future.hpp>
#include <dotcompute/grid.hpp>
#include <dotcompute/handle.hpp>
#include <dotcompute/log.hpp>
#include <dotcompute/module.hpp>
#include <dotcompute/options.hpp>
#include <dotcompute/queue.hpp>
#include <dotcompute/recorder.hpp>
#include <dotcompute/runtime.hpp>
#include <dotcompute/shape.hpp>
#include <dotcompute/signature.hpp>
#include <dotcompute/split.hpp>
#include <dotcompute/statistics.hpp>
#include <dotcompute/transfer.hpp>
