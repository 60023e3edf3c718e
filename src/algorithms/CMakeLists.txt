# A part of libdotcompute that uses the public API and runtime/library_support.hpp.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(dotcompute_algorithms OBJECT ${sources})
target_include_directories(dotcompute_algorithms PUBLIC "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src")
target_sources(dotcompute PRIVATE $<TARGET_OBJECTS:dotcompute_algorithms>)
add_dependencies(dotcompute dotcompute_ready_kernels)
