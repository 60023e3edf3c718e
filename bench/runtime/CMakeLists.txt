add_library(bench_runtime_kernels STATIC)
target_link_libraries(bench_runtime_kernels PUBLIC dotcompute::dotcompute)
dotcompute_add_kernels(bench_runtime_kernels kernels.cpp)

add_executable(bench_first_result first_result.cpp)
target_link_libraries(bench_first_result PRIVATE bench_runtime_kernels)

# It opens the CUDA driver and the OpenCL loader at run time, and so starts on a machine that has neither.
add_executable(bench_runtime allocations.cpp cache_rows.cpp cpu_rows.cpp cuda_rows.cpp graph_rows.cpp main.cpp
                             metal_rows.cpp pocl.cpp raw_cuda.cpp)
dotcompute_add_kernels(bench_runtime graph_kernels.cpp)
target_include_directories(bench_runtime SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
target_link_libraries(bench_runtime PRIVATE bench_runtime_kernels dotcompute_cuda_driver bench_figures ${CMAKE_DL_LIBS})
add_dependencies(bench_runtime bench_first_result dotcompute::compiler)
set_source_files_properties(allocations.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON) # It replaces malloc.
