find_package(nlohmann_json 3.11 REQUIRED)
add_library(telemetry_test_kernels STATIC)
target_link_libraries(telemetry_test_kernels PUBLIC dotcompute::dotcompute)
dotcompute_add_kernels(telemetry_test_kernels kernels.cpp)

dotcompute_add_test(telemetry_test advice_test.cpp failure_test.cpp instrument_test.cpp metrics_test.cpp monitor_test.cpp
                    names_test.cpp profiler_test.cpp regions_test.cpp)
target_link_libraries(telemetry_test PRIVATE telemetry_test_kernels nlohmann_json::nlohmann_json)
target_compile_options(telemetry_test PRIVATE -O0)

# For tests/cli.
add_executable(profiled_program profiled_program.cpp)
target_link_libraries(profiled_program PRIVATE telemetry_test_kernels)
target_compile_options(profiled_program PRIVATE -O0)
if(DOTCOMPUTE_NVTX_HEADERS)
  add_library(nvtx_recorder MODULE nvtx_recorder.cpp)
  target_include_directories(nvtx_recorder SYSTEM PRIVATE "${DOTCOMPUTE_NVTX_HEADERS}")
endif()
