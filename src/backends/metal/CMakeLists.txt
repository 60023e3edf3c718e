# dotcompute_add_metal_plugin(<folder>) builds the target dotcompute_metal. Away from a Mac only the tests do.
function(dotcompute_add_metal_plugin folder)
  set(sources archive.cpp batch.cpp device.cpp driver.cpp extensions.cpp gpu.cpp launch.cpp library.cpp memory.cpp
              module.cpp plugin.cpp queue.cpp shaders.cpp transfer.cpp)
  list(TRANSFORM sources PREPEND "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/")
  dotcompute_add_plugin(dotcompute_metal metal "${folder}" ${sources})
endfunction()

if(APPLE)
  dotcompute_add_metal_plugin("${DOTCOMPUTE_PLUGIN_DIR}")
endif()
