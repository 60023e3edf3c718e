add_library(runtime_test_kernels STATIC)
target_include_directories(runtime_test_kernels PUBLIC .)
target_link_libraries(runtime_test_kernels PUBLIC dotcompute::dotcompute)
dotcompute_add_kernels(runtime_test_kernels kernels.cpp attribute_kernels.cpp view_kernels.cpp)
dotcompute_add_kernels(runtime_test_kernels first_twin.cpp NAMESPACE first_twin)
dotcompute_add_kernels(runtime_test_kernels second_twin.cpp NAMESPACE second_twin)

add_library(runtime_test_library MODULE)
target_link_libraries(runtime_test_library PRIVATE dotcompute::dotcompute)
dotcompute_add_kernels(runtime_test_library first_twin.cpp NAMESPACE loaded)

add_executable(runtime_application application.cpp)
target_link_libraries(runtime_application PRIVATE runtime_test_kernels)

foreach(name foreign future partial)
  dotcompute_add_plugin(dotcompute_${name} ${name} "${PROJECT_BINARY_DIR}/lib/dotcompute/broken-plugins"
                        broken_plugin.cpp)
endforeach()
target_compile_definitions(dotcompute_future PRIVATE TABLE_VERSION=2)
target_compile_definitions(dotcompute_partial PRIVATE TABLE_VERSION=DC_PLUGIN_VERSION)

dotcompute_add_test(runtime_test
  arguments_test.cpp attribute_test.cpp buffer_test.cpp compare_test.cpp device_test.cpp launch_test.cpp
  lifetime_test.cpp migration_test.cpp model_test.cpp module_test.cpp process_test.cpp queue_test.cpp registry_test.cpp
  shared_test.cpp transfer_test.cpp view_test.cpp)
target_link_libraries(runtime_test PRIVATE runtime_test_kernels)
add_dependencies(runtime_test runtime_application runtime_test_library
                 dotcompute_foreign dotcompute_future dotcompute_partial)

dotcompute_add_test(runtime_allocation_test allocation_test.cpp)
target_link_libraries(runtime_allocation_test PRIVATE runtime_test_kernels)

set(backends "${PROJECT_SOURCE_DIR}/src/backends")
dotcompute_add_test(runtime_pieces_test
  cpu_backend_test.cpp pieces_test.cpp "${backends}/cpu/line.cpp" "${backends}/cpu/memory.cpp"
  "${backends}/cpu/shares.cpp" "${backends}/cpu/tiling.cpp" "${backends}/cuda/launch.cpp")
# Each back end has its own dc_allocation.
set_source_files_properties(pieces_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(runtime_pieces_test PRIVATE dotcompute_cuda_driver dotcompute_system)

# Optimising the tests' own code would cost far more to build than it saves in running.
target_compile_options(runtime_test PRIVATE -O0)

add_library(runtime_correct_use OBJECT misuse.cpp)
target_link_libraries(runtime_correct_use PRIVATE dotcompute::dotcompute)
set(number 0)
foreach(message "too few arguments" "not of the type that the kernel's span holds" "the argument is const"
                "would lose its fraction" "not of the struct or enumeration type" "the kernel takes a span here"
                "hold different types" "a temporary would be gone" "takes a Span2D or Span3D here"
                "takes shared memory here" "the argument is const")
  math(EXPR number "${number} + 1")
  add_test(NAME runtime_misuse_${number}
           COMMAND "${CMAKE_CXX_COMPILER}" -std=c++20 -fsyntax-only -DMISUSE=${number}
                   "-I${PROJECT_SOURCE_DIR}/include" "${CMAKE_CURRENT_SOURCE_DIR}/misuse.cpp")
  set_tests_properties(runtime_misuse_${number} PROPERTIES PASS_REGULAR_EXPRESSION "error: static[^\n]*${message}")
endforeach()
