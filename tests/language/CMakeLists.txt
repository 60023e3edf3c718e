dotcompute_add_test(language_test feature_test.cpp host_library.cpp math_test.cpp mixed_math_test.cpp number_test.cpp random_kernel.cpp
                    random_kernel_test.cpp semantics_test.cpp)
dotcompute_add_kernels(language_test feature_kernels.cpp number_kernels.cpp)
target_link_libraries(language_test PRIVATE ${CMAKE_DL_LIBS})
