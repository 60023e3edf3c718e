/// The objects of plugin.h, for the main table and the extensions.
#pragma once

#include "cuda/device.hpp"
#include "cuda/graph.hpp"
#include "cuda/launch.hpp"
#include "cuda/libraries.hpp"
#include "cuda/memory.hpp"
#include "cuda/module.hpp"
#include "cuda/queue.hpp"

struct dc_device : dc::cuda::Device {
  using Device::Device;
};

struct dc_graph : dc::cuda::Graph {
  using Graph::Graph;
};

struct dc_module : dc::cuda::Module {
  using Module::Module;
};

struct dc_queue : dc::cuda::Queue {
  dc_queue(dc::cuda::Device& device, std::int32_t priority) : Queue(device, priority), libraries(device) {}

  dc::cuda::StreamLibraries libraries;
};
