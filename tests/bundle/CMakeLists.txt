add_executable(bundle_test bundle_test.cpp)
target_link_libraries(bundle_test PRIVATE dotcompute_bundle GTest::gmock_main rapidcheck)
add_test(NAME bundle_test COMMAND bundle_test --gtest_brief=1)
set_tests_properties(bundle_test PROPERTIES ENVIRONMENT RC_PARAMS=seed=1)
