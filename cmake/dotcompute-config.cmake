# find_package(dotcompute) provides:
#   dotcompute::dotcompute     the runtime library
#   dotcompute::compiler       the kernel compiler
#   dotcompute::plugin         the headers alone, for a back end
#   dotcompute_add_kernels()   compiles kernel files into a target

# For this file and its functions alone, whichever version the calling project asks for.
cmake_policy(VERSION 3.25)

include("${CMAKE_CURRENT_LIST_DIR}/dotcompute-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/DotComputeKernels.cmake")
