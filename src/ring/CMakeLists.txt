# A part of libdotcompute: the host's side of ring kernels.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(dotcompute_ring OBJECT ${sources})
target_include_directories(dotcompute_ring PRIVATE "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src")
target_sources(dotcompute PRIVATE $<TARGET_OBJECTS:dotcompute_ring>)
