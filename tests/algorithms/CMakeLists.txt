dotcompute_add_test(algorithm_test histogram_test.cpp reduce_test.cpp scan_test.cpp select_test.cpp sort_test.cpp
                    library_test.cpp)
dotcompute_add_test(maths_test convolution_test.cpp fft_test.cpp gemm_test.cpp)
foreach(suite algorithm maths)
  target_compile_options(${suite}_test PRIVATE -O0)
endforeach()

# Checked mode finds any race or stray access in the kernels for CPUs, and any stray access in those for GPUs.
add_test(NAME algorithm_test_checked COMMAND algorithm_test --gtest_brief=1
         "--gtest_filter=*Common*/cpu:*Common*/discrete:*Common*/cuda")
add_test(NAME maths_test_checked COMMAND maths_test --gtest_brief=1 "--gtest_filter=*Float*/cpu:*Float*/cuda")
set_tests_properties(algorithm_test_checked maths_test_checked PROPERTIES ENVIRONMENT DOTCOMPUTE_TEST_CHECKED=1)

# The kernels are plain C++, so the host's compiler and the linter can read them too.
add_library(library_kernels_on_host OBJECT kernels_on_host.cpp)
target_include_directories(library_kernels_on_host PRIVATE "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src")
