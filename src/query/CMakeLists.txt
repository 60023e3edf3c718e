# A part of libdotcompute that stands on the algorithms.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(dotcompute_query OBJECT ${sources})
target_link_libraries(dotcompute_query PRIVATE dotcompute_algorithms)
target_sources(dotcompute PRIVATE $<TARGET_OBJECTS:dotcompute_query>)
