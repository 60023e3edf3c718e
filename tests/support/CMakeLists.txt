set(cpu "${PROJECT_SOURCE_DIR}/src/backends/cpu")
find_package(TBB REQUIRED)
dotcompute_add_plugin(dotcompute_discrete discrete "${PROJECT_BINARY_DIR}/lib/dotcompute/test-plugins"
  discrete/commands.cpp discrete/extensions.cpp discrete/graphs.cpp discrete/machine.cpp discrete/plugin.cpp
  "${cpu}/device.cpp" "${cpu}/module.cpp" "${cpu}/threads.cpp")
target_include_directories(dotcompute_discrete PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(dotcompute_discrete PRIVATE dotcompute_system TBB::tbb)
# Unlike the real plugins it has no threads, so the tests can see it being unmapped.
get_target_property(link_options dotcompute_discrete LINK_OPTIONS)
list(REMOVE_ITEM link_options "LINKER:-z,nodelete")
set_target_properties(dotcompute_discrete PROPERTIES LINK_OPTIONS "${link_options}")

add_library(dotcompute_test_support STATIC device_test.cpp discrete.cpp process.cpp)
target_include_directories(dotcompute_test_support PUBLIC "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(dotcompute_test_support PUBLIC dotcompute::dotcompute GTest::gmock PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(dotcompute_test_support dotcompute_discrete)

# dotcompute_add_test(<name> <source>...) builds bin/<name> and makes it one test. It finds the library, the plugins
# and the compiler from its own place, so bin/ and lib/ can be copied to another machine.
function(dotcompute_add_test name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE dotcompute_test_support GTest::gmock_main)
  add_dependencies(${name} dotcompute::compiler)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
endfunction()
