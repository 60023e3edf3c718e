# For tidy.py. It takes Clang's symbols from the program that loads it.
add_library(tidy_scope MODULE EXCLUDE_FROM_ALL tidy_scope.cpp)
target_include_directories(tidy_scope SYSTEM PRIVATE
                           "$<TARGET_PROPERTY:dotcompute_compiler_core,INTERFACE_SYSTEM_INCLUDE_DIRECTORIES>")
target_compile_options(tidy_scope PRIVATE -O0)
set_target_properties(tidy_scope PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tidy")
