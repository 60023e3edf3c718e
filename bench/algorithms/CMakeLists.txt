find_package(TBB REQUIRED)

add_library(bench_parallel_stl STATIC parallel_stl.cpp)
target_link_libraries(bench_parallel_stl PRIVATE TBB::tbb)
target_compile_options(bench_parallel_stl PRIVATE -O3 -march=native -fopenmp-simd)

add_executable(bench_algorithms cpu_rows.cpp cuda_rows.cpp duckdb.cpp main.cpp query_rows.cpp workload_rows.cpp)
dotcompute_add_kernels(bench_algorithms kernels.cpp)
target_link_libraries(bench_algorithms PRIVATE bench_figures bench_parallel_stl dotcompute::dotcompute ${CMAKE_DL_LIBS})
target_compile_options(bench_algorithms PRIVATE -O1)
add_dependencies(bench_algorithms dotcompute::compiler)

# nvcc takes a minute over CUB and Thrust, so this is built only when it is asked for. bench_algorithms opens it.
if(CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE)
  set(peers "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libbench_cuda_peers.so")
  add_custom_command(
    OUTPUT "${peers}"
    COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" -O3 "-arch=${DOTCOMPUTE_BENCH_CUDA_ARCH}" -std=c++17 -shared -Xcompiler -fPIC
            "${CMAKE_CURRENT_SOURCE_DIR}/cuda_peers.cu" -lcublas -lcufft -o "${peers}"
    DEPENDS cuda_peers.cu cuda_peers.hpp
    VERBATIM)
  add_custom_target(bench_cuda_peers DEPENDS "${peers}")
endif()
