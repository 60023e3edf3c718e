add_library(dotcompute_random_kernels STATIC random/group_grammar.cpp random/item_grammar.cpp random/kernel.cpp)
target_include_directories(dotcompute_random_kernels PUBLIC "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/tests")
target_compile_options(dotcompute_random_kernels PRIVATE -O0)  # Optimising it takes longer than running it.

dotcompute_add_test(language_test feature_test.cpp host_library.cpp math_test.cpp mixed_math_test.cpp number_test.cpp
                    random_kernel_test.cpp semantics_test.cpp
                    random/run_reference.cpp)
dotcompute_add_kernels(language_test feature_kernels.cpp number_kernels.cpp)
target_link_libraries(language_test PRIVATE dotcompute_random_kernels ${CMAKE_DL_LIBS})

# The host's compiler reads these while the test runs, perhaps on another machine.
foreach(header reference.hpp reference_operations.hpp)
  configure_file(random/${header} "${PROJECT_BINARY_DIR}/lib/dotcompute/test-include/${header}" COPYONLY)
endforeach()
