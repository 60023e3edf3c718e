find_package(CLI11 REQUIRED)
find_package(Threads REQUIRED)
find_package(OpenCL QUIET)

add_library(bench_problems STATIC array.cpp problem.cpp suites.cpp)
target_include_directories(bench_problems PUBLIC .)
target_link_libraries(bench_problems PRIVATE Threads::Threads)
target_compile_options(bench_problems PRIVATE -O3 -fno-math-errno) # The host's results would take most of a run.

add_library(bench_contest STATIC chart.cpp command_line.cpp contest.cpp results.cpp table.cpp)
target_link_libraries(bench_contest PUBLIC bench_problems PRIVATE CLI11::CLI11)
target_compile_options(bench_contest PRIVATE -O0) # None of it is timed.

add_library(bench_ours STATIC ours.cpp)
target_link_libraries(bench_ours PUBLIC bench_contest dotcompute::dotcompute)
dotcompute_add_kernels(bench_ours kernels.cpp group_kernels.cpp)

add_library(bench_figures STATIC figures/figure.cpp figures/program.cpp)
target_include_directories(bench_figures PUBLIC .)
target_link_libraries(bench_figures PRIVATE CLI11::CLI11)
target_compile_options(bench_figures PRIVATE -O0)

if(OpenCL_FOUND)
  file(READ cpu/openmp_kernels.cpp openmp_source)
  file(READ opencl/kernels.cl opencl_source)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cpu/openmp_kernels.cpp opencl/kernels.cl)
  configure_file(cpu/peer_sources.hpp.in peer_sources.hpp @ONLY)

  add_library(bench_direct_opencl STATIC opencl/direct.cpp)
  target_include_directories(bench_direct_opencl PUBLIC "${CMAKE_CURRENT_BINARY_DIR}")
  target_link_libraries(bench_direct_opencl PUBLIC bench_contest PRIVATE OpenCL::OpenCL)

  add_executable(bench_cpu cpu/ispc.cpp cpu/main.cpp cpu/openmp.cpp cpu/scaling.cpp)
  target_link_libraries(bench_cpu PRIVATE bench_ours bench_direct_opencl ${CMAKE_DL_LIBS})
  include(cpu/Ispc.cmake)
  add_executable(bench_opencl opencl/main.cpp)
  target_link_libraries(bench_opencl PRIVATE bench_ours bench_direct_opencl)

  # bench_cpu builds this file for itself. Compiling it here too finds its mistakes early.
  add_library(bench_openmp_kernels OBJECT cpu/openmp_kernels.cpp)
  target_compile_options(bench_openmp_kernels PRIVATE -fopenmp)

  add_subdirectory(runtime)
else()
  message(STATUS "OpenCL is not found, so bench_cpu, bench_opencl and bench_runtime are left out")
endif()

# Plain calls of nvcc, because enabling the CUDA language would make every configure depend on a working toolkit.
find_package(CUDAToolkit 11.8 QUIET)
if(CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE AND TARGET CUDA::cudart_static)
  set(DOTCOMPUTE_BENCH_CUDA_ARCH sm_90 CACHE STRING "The architecture for which bench_cuda's peer is built")
  add_executable(bench_cuda cuda/main.cpp cuda/peers.cpp)
  foreach(form PLAIN RESTRICT)
    add_custom_command(
      OUTPUT nvcc_${form}.o
      COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" -O3 "-arch=${DOTCOMPUTE_BENCH_CUDA_ARCH}" -std=c++17 -Xcompiler -fPIC
              -DBENCH_${form} "-I${CMAKE_CURRENT_SOURCE_DIR}" -c "${CMAKE_CURRENT_SOURCE_DIR}/cuda/nvcc_kernels.cu"
              -o nvcc_${form}.o
      DEPENDS cuda/nvcc_kernels.cu cuda/nvcc_kernels.hpp particles.hpp
      VERBATIM)
    target_sources(bench_cuda PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/nvcc_${form}.o")
  endforeach()
  target_compile_definitions(bench_cuda PRIVATE "BENCH_NVCC_FLAGS=\"-O3 -arch=${DOTCOMPUTE_BENCH_CUDA_ARCH}\"")
  target_link_libraries(bench_cuda PRIVATE bench_ours CUDA::cudart_static)
else()
  message(STATUS "nvcc is not found, so bench_cuda is left out")
endif()

add_subdirectory(algorithms)
add_subdirectory(telemetry)
if(TARGET example_pagerank)
  add_subdirectory(ring)
endif()
