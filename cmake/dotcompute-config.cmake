# find_package(dotcompute) provides:
#   dotcompute::dotcompute     the runtime library
#   dotcompute::compiler       the kernel compiler
#   dotcompute::plugin         the headers alone, for a back end
#   dotcompute_add_kernels()   compiles kernel files into a target
# With COMPONENTS prometheus or opentelemetry, also the bridges dotcompute::prometheus and dotcompute::opentelemetry.

# For this file and its functions alone, whichever version the calling project asks for.
cmake_policy(VERSION 3.25)

include("${CMAKE_CURRENT_LIST_DIR}/dotcompute-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/DotComputeKernels.cmake")

foreach(_dotcompute_bridge IN LISTS dotcompute_FIND_COMPONENTS)
  set(dotcompute_${_dotcompute_bridge}_FOUND FALSE)
  set(_dotcompute_targets "${CMAKE_CURRENT_LIST_DIR}/dotcompute-${_dotcompute_bridge}-targets.cmake")
  set(_dotcompute_problem "this installation has no component '${_dotcompute_bridge}'")
  if(EXISTS "${_dotcompute_targets}")
    if(_dotcompute_bridge STREQUAL "opentelemetry")
      find_package(opentelemetry-cpp CONFIG QUIET COMPONENTS api)
    else()
      find_package(prometheus-cpp CONFIG QUIET)
    endif()
    find_package(Threads QUIET)
    set(_dotcompute_problem "its component '${_dotcompute_bridge}' needs ${_dotcompute_bridge}-cpp, which is not found")
    if(${_dotcompute_bridge}-cpp_FOUND)
      include("${_dotcompute_targets}")
      set(dotcompute_${_dotcompute_bridge}_FOUND TRUE)
    endif()
  endif()
  if(dotcompute_FIND_REQUIRED_${_dotcompute_bridge} AND NOT dotcompute_${_dotcompute_bridge}_FOUND)
    set(dotcompute_FOUND FALSE)
    set(dotcompute_NOT_FOUND_MESSAGE "${_dotcompute_problem}")
  endif()
endforeach()
