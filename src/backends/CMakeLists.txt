find_package(TBB REQUIRED)

# dotcompute_add_plugin(<target> <name> <folder> <source>...) builds <folder>/dotcompute-<name>.so. A plugin links
# nothing of the runtime's.
function(dotcompute_add_plugin target name folder)
  set(root "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  add_library(${target} MODULE ${ARGN})
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/include" "${root}")
  target_compile_definitions(${target} PRIVATE DOTCOMPUTE_VERSION="${PROJECT_VERSION}")
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
  dotcompute_seal_library(${target} "${root}/exports.map")
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME dotcompute-${name} SUFFIX .so
                                             LIBRARY_OUTPUT_DIRECTORY "${folder}")
endfunction()

dotcompute_add_plugin(dotcompute_cpu cpu "${DOTCOMPUTE_PLUGIN_DIR}"
  cpu/blas.cpp cpu/command.cpp cpu/device.cpp cpu/line.cpp cpu/memory.cpp cpu/module.cpp cpu/plugin.cpp cpu/queue.cpp
  cpu/sensors.cpp cpu/shares.cpp cpu/threads.cpp
  cpu/tiling.cpp cpu/checker/checker.cpp cpu/checker/clock.cpp cpu/checker/order.cpp cpu/checker/shadow.cpp)
target_link_libraries(dotcompute_cpu PRIVATE dotcompute_system TBB::tbb)

if(NOT APPLE)
  # Tests and benchmarks that call the driver themselves use this too.
  add_library(dotcompute_cuda_driver STATIC cuda/driver.cpp)
  target_include_directories(dotcompute_cuda_driver PUBLIC "${PROJECT_SOURCE_DIR}/include" .)
  target_link_libraries(dotcompute_cuda_driver PUBLIC ${CMAKE_DL_LIBS})

  dotcompute_add_plugin(dotcompute_cuda cuda "${DOTCOMPUTE_PLUGIN_DIR}"
    cuda/device.cpp cuda/extensions.cpp cuda/graph.cpp cuda/image.cpp cuda/launch.cpp cuda/libraries.cpp cuda/memory.cpp
    cuda/module.cpp cuda/plugin.cpp cuda/queue.cpp cuda/sensors.cpp)
  target_link_libraries(dotcompute_cuda PRIVATE dotcompute_cuda_driver)

  find_path(DOTCOMPUTE_OPENCL_HEADERS CL/cl.h)
  if(DOTCOMPUTE_OPENCL_HEADERS)
    dotcompute_add_plugin(dotcompute_opencl opencl "${DOTCOMPUTE_PLUGIN_DIR}"
      opencl/device.cpp opencl/driver.cpp opencl/hardware.cpp opencl/launch.cpp opencl/module.cpp opencl/plugin.cpp
      opencl/queue.cpp)
    target_include_directories(dotcompute_opencl SYSTEM PRIVATE "${DOTCOMPUTE_OPENCL_HEADERS}")
  else()
    message(STATUS "CL/cl.h is not found, so the OpenCL back end is left out")
  endif()
endif()

add_subdirectory(metal)
