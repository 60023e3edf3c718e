# A part of libdotcompute that stands on graphs.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(dotcompute_pipeline OBJECT ${sources})
target_include_directories(dotcompute_pipeline PRIVATE "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src")
target_sources(dotcompute PRIVATE $<TARGET_OBJECTS:dotcompute_pipeline>)
