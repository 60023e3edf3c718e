dotcompute_add_test(interop_test code_test.cpp loss_test.cpp memory_test.cpp stream_test.cpp)
target_link_libraries(interop_test PRIVATE dotcompute_cuda_driver)
dotcompute_add_kernels(interop_test kernels.cpp)
target_compile_options(interop_test PRIVATE -O0)

set(cuda "${PROJECT_SOURCE_DIR}/src/backends/cuda")
add_executable(interop_simulated_test simulated_test.cpp "${cuda}/device.cpp" "${cuda}/image.cpp" "${cuda}/module.cpp"
                                      "${cuda}/queue.cpp")
target_link_libraries(interop_simulated_test PRIVATE dotcompute_cuda_driver GTest::gmock_main)
target_compile_options(interop_simulated_test PRIVATE -O0)
add_test(NAME interop_simulated_test COMMAND interop_simulated_test --gtest_brief=1)
