# It has its own copy of the runtime's hook, so that what that costs while it is off can be timed by itself.
set(runtime "${PROJECT_SOURCE_DIR}/src/runtime")
add_executable(bench_telemetry cost_rows.cpp cuda_rows.cpp main.cpp "${runtime}/fork_guard.cpp"
                               "${runtime}/instruments/names.cpp" "${runtime}/instruments/observation.cpp"
                               "${runtime}/instruments/observed_thread.cpp")
dotcompute_add_kernels(bench_telemetry kernels.cpp)
target_link_libraries(bench_telemetry PRIVATE bench_figures dotcompute::dotcompute dotcompute_bundle dotcompute_system
                                              dotcompute_cuda_driver)
