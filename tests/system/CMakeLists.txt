add_executable(system_test aligned_memory_test.cpp decimal_test.cpp sensors_test.cpp)
target_compile_options(system_test PRIVATE -O0)
target_link_libraries(system_test PRIVATE dotcompute_system dotcompute_test_support GTest::gtest_main)
add_test(NAME system_test COMMAND system_test --gtest_brief=1)
