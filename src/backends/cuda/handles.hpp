/// The objects of plugin.h, for the main table and the extensions.
#pragma once

#include "cuda/device.hpp"
#include "cuda/launch.hpp"
#include "cuda/memory.hpp"
#include "cuda/module.hpp"
#include "cuda/queue.hpp"

struct dc_device : dc::cuda::Device {
  using Device::Device;
};

struct dc_module : dc::cuda::Module {
  using Module::Module;
};

struct dc_queue : dc::cuda::Queue {
  using Queue::Queue;
};
