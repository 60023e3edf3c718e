add_executable(debuggee debuggee.cpp)
target_link_libraries(debuggee PRIVATE dotcompute::dotcompute)
dotcompute_add_kernels(debuggee kernels.cpp OPTIMIZATION 0 DEBUG_INFO TARGETS native)

add_test(NAME debugging COMMAND "${DOTCOMPUTE_TEST_PYTHON}" -B "${CMAKE_CURRENT_SOURCE_DIR}/test_gdb.py")
set_tests_properties(debugging PROPERTIES ENVIRONMENT "DOTCOMPUTE_TEST_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
