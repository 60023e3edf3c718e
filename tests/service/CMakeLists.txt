add_library(service_test_kernels STATIC)
target_link_libraries(service_test_kernels PUBLIC runtime_test_kernels)
dotcompute_add_kernels(service_test_kernels split_kernels.cpp NAMESPACE split_kernels)

dotcompute_add_test(service_test
  async_test.cpp configuration_test.cpp memory_test.cpp plugin_test.cpp pool_test.cpp recovery_test.cpp sharing_test.cpp)
add_dependencies(service_test dotcompute_foreign dotcompute_future dotcompute_partial)
dotcompute_add_test(fault_test fault_test.cpp)
foreach(test service_test fault_test)
  target_link_libraries(${test} PRIVATE service_test_kernels)
  target_compile_options(${test} PRIVATE -O0)
endforeach()
