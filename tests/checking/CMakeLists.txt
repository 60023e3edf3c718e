set(backends "${PROJECT_SOURCE_DIR}/src/backends")
dotcompute_add_test(checking_test bounds_test.cpp clock_test.cpp group_test.cpp print_test.cpp race_test.cpp
                    "${backends}/cpu/checker/clock.cpp")
dotcompute_add_kernels(checking_test kernels.cpp)
target_include_directories(checking_test PRIVATE "${backends}")
target_compile_options(checking_test PRIVATE -O0)
