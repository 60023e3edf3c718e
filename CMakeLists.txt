cmake_minimum_required(VERSION 3.25)
project(dotcompute VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Write a kernel once in C++; run it on every SIMD lane and on GPUs")

option(DOTCOMPUTE_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(DOTCOMPUTE_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(DOTCOMPUTE_BUILD_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(DOTCOMPUTE_WERROR "Treat warnings as errors" OFF)
set(DOTCOMPUTE_SANITIZE "" CACHE STRING "What -fsanitize= takes, for the runtime, the back ends and the tests")

include(cmake/BuildSettings.cmake)
include(cmake/DotComputeKernels.cmake)

add_subdirectory(src/bundle)
add_subdirectory(src/compiler)
# The compiler is a process of its own, and stays as it is.
if(DOTCOMPUTE_SANITIZE)
  add_compile_options(-fsanitize=${DOTCOMPUTE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -O1 -g1
                      -Wno-error) # Instrumented code sets off false warnings.
  add_link_options(-fsanitize=${DOTCOMPUTE_SANITIZE})
endif()
add_subdirectory(src/backends)
add_subdirectory(src/runtime)
foreach(target dotcompute dotcompute_cpu dotcompute_cuda)
  # g++ would load pairs of fields that were just stored one by one as a vector, and each such load stalls a launch.
  target_compile_options(${target} PRIVATE "$<$<CXX_COMPILER_ID:GNU>:-fno-tree-slp-vectorize>")
endforeach()
add_subdirectory(src/cli)
include(cmake/Package.cmake)

if(DOTCOMPUTE_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(DOTCOMPUTE_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
if(DOTCOMPUTE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
