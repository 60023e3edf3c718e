set(backends "${PROJECT_SOURCE_DIR}/src/backends")
dotcompute_add_test(checking_test bounds_test.cpp clock_test.cpp group_test.cpp memory_test.cpp print_test.cpp
                    ptx_test.cpp race_test.cpp report_test.cpp "${backends}/cpu/checker/clock.cpp")
dotcompute_add_kernels(checking_test kernels.cpp)
target_include_directories(checking_test PRIVATE "${backends}")
target_link_libraries(checking_test PRIVATE dotcompute_compiler_client)
set_property(SOURCE report_test.cpp PROPERTY COMPILE_DEFINITIONS "DC_SOURCE_INCLUDE_DIRECTORY=\"${PROJECT_SOURCE_DIR}/include\"")
target_compile_options(checking_test PRIVATE -O0)

# The conformance suite again, in checked mode, where any finding fails its test. Left out: tests of how a kernel was
# built, and slow ones that add no kind of access.
set(left_out Modules.AreBuilt* Modules.ReadyCode* Attributes.VectorWidth* Launch.RunsAGridBeyond32Bits* Maths.*)
list(JOIN left_out ":" left_out)
foreach(suite runtime language groups)
  add_test(NAME ${suite}_test_checked COMMAND ${suite}_test --gtest_brief=1 "--gtest_filter=*/cpu:*/cuda:-${left_out}")
  set_tests_properties(${suite}_test_checked PROPERTIES
                       ENVIRONMENT "DOTCOMPUTE_TEST_CHECKED=1;DOTCOMPUTE_TEST_KERNELS=24")
endforeach()
