dotcompute_add_test(service_test
  async_test.cpp configuration_test.cpp fault_test.cpp memory_test.cpp plugin_test.cpp pool_test.cpp recovery_test.cpp
  sharing_test.cpp)
dotcompute_add_kernels(service_test split_kernels.cpp NAMESPACE split_kernels)
target_link_libraries(service_test PRIVATE runtime_test_kernels)
target_compile_options(service_test PRIVATE -O0)
add_dependencies(service_test dotcompute_foreign dotcompute_future dotcompute_partial)
