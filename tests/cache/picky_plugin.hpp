/// The "picky" test plugin is the CPU's, except that it can refuse code, builds binaries, and takes foreign code.
#pragma once

#include <dotcompute/plugin_extensions.h>

#include <string>
#include <vector>

struct Picky {
  std::string identity;  ///< Of its driver. Empty for none that builds binaries.
  dc_status build_status = DC_OK;
  int refusals = 0;         ///< How many of the next modules it refuses.
  int kernel_refusals = 0;  ///< The same for kernels, as a driver that loads lazily does.

  int builds = 0;
  int loads = 0;
  int binary_loads = 0;
  int modules = 0;                               ///< Not yet released.
  std::vector<dc_foreign_parameter> parameters;  ///< Of the last foreign kernel.
};

/// The test defines it, so that it outlasts the plugin.
extern "C" __attribute__((visibility("default"))) Picky picky;
