# Unlike the real back ends it can be unmapped, and it takes its orders from a variable of the test.
add_library(dotcompute_picky MODULE picky_plugin.cpp)
target_include_directories(dotcompute_picky PRIVATE "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(dotcompute_picky PRIVATE ${CMAKE_DL_LIBS})
target_link_options(dotcompute_picky PRIVATE "LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/backends/exports.map")
set_target_properties(dotcompute_picky PROPERTIES
  PREFIX "" OUTPUT_NAME dotcompute-picky LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/dotcompute/cache-plugins")

dotcompute_add_test(cache_test
  device_code_test.cpp disk_test.cpp fixture.cpp foreign_test.cpp key_test.cpp memory_test.cpp worker_test.cpp)
target_link_libraries(cache_test PRIVATE dotcompute_bundle ${CMAKE_DL_LIBS})
target_compile_options(cache_test PRIVATE -O0)
target_link_options(cache_test PRIVATE "LINKER:--export-dynamic-symbol=picky")
dotcompute_add_kernels(cache_test kernels.cpp)
add_dependencies(cache_test dotcompute_picky)
