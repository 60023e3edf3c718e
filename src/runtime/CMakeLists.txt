find_package(spdlog 1.10 REQUIRED)
find_package(Threads REQUIRED)

# Talks to dotcompute-compiler. The command line uses it too.
add_library(dotcompute_compiler_client STATIC compiler_process.cpp installation.cpp)
target_link_libraries(dotcompute_compiler_client PUBLIC dotcompute_bundle PRIVATE ${CMAKE_DL_LIBS})

add_library(dotcompute SHARED
  arguments.cpp backend.cpp buffer.cpp device.cpp device_state.cpp driver.cpp dropped_queues.cpp environment.cpp
  fork_guard.cpp grid.cpp group_size.cpp host_memory.cpp log.cpp module.cpp module_state.cpp numbers.cpp queue.cpp
  queue_commands.cpp queue_state.cpp queue_traps.cpp range_set.cpp recorder.cpp runtime.cpp runtime_state.cpp
  services.cpp storage.cpp targets.cpp use_list.cpp)
add_library(dotcompute::dotcompute ALIAS dotcompute)
target_compile_features(dotcompute PUBLIC cxx_std_20)
target_include_directories(dotcompute PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                                             "$<INSTALL_INTERFACE:include>")
target_link_libraries(dotcompute PRIVATE dotcompute_compiler_client spdlog::spdlog Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(dotcompute PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
                                       "LINKER:--no-undefined")
set_target_properties(dotcompute PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                                            LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
add_dependencies(dotcompute dotcompute_cpu dotcompute_cuda)
