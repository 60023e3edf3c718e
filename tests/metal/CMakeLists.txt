set(backends "${PROJECT_SOURCE_DIR}/src/backends")

add_executable(metal_api_test api_test.cpp)
target_include_directories(metal_api_test PRIVATE "${backends}")
target_link_libraries(metal_api_test PRIVATE GTest::gmock_main)
target_compile_options(metal_api_test PRIVATE -O0)
add_test(NAME metal_api_test COMMAND metal_api_test)
set_tests_properties(metal_api_test PROPERTIES SKIP_REGULAR_EXPRESSION "\\[  SKIPPED \\]")

if(APPLE)
  add_dependencies(dotcompute_test_support dotcompute_metal)
  return()
endif()

set(folder "${PROJECT_BINARY_DIR}/lib/dotcompute/test-plugins/metal")
add_library(metal_double SHARED
  double/commands.cpp double/device.cpp double/encoders.cpp double/foundation.cpp double/library.cpp double/object.cpp
  double/pipeline.cpp double/scheduler.cpp double/send.cpp double/shaders.cpp double/state.cpp)
target_include_directories(metal_double PRIVATE "${backends}" "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(metal_double PRIVATE dotcompute::dotcompute)
target_compile_options(metal_double PRIVATE -O0)
target_link_options(metal_double PRIVATE "LINKER:-z,nodelete")
set_target_properties(metal_double PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${folder}")

# The same sources as on a Mac. They open the double by name, and find it because they are linked to it.
dotcompute_add_metal_plugin("${folder}")
add_dependencies(dotcompute_test_support dotcompute_metal)
dotcompute_add_test(metal_test code_test.cpp device_test.cpp double_test.cpp memory_test.cpp queue_test.cpp
                    "${backends}/metal/driver.cpp")
foreach(target dotcompute_metal metal_test)
  target_compile_definitions(${target} PRIVATE DOTCOMPUTE_METAL_STAND_IN="$<TARGET_SONAME_FILE_NAME:metal_double>")
  target_link_options(${target} PRIVATE "LINKER:--no-as-needed")
  target_link_libraries(${target} PRIVATE metal_double)
endforeach()
target_include_directories(metal_test PRIVATE "${backends}")
target_link_libraries(metal_test PRIVATE runtime_test_kernels ${CMAKE_DL_LIBS})
target_compile_options(metal_test PRIVATE -O0)

add_test(NAME metal_test_macos_12 COMMAND metal_test --gtest_brief=1)
set_tests_properties(metal_test_macos_12 PROPERTIES ENVIRONMENT DOTCOMPUTE_TEST_MACOS=12)
