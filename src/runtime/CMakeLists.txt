# Talks to dotcompute-compiler. The command line uses it too.
add_library(dotcompute_compiler_client STATIC compiler_process.cpp installation.cpp)
target_link_libraries(dotcompute_compiler_client PUBLIC dotcompute_bundle PRIVATE ${CMAKE_DL_LIBS})
