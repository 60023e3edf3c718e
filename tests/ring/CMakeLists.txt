dotcompute_add_test(ring_test barrier_test.cpp coexistence_test.cpp compile_test.cpp delivery_test.cpp
                    lifecycle_test.cpp overflow_test.cpp stress_test.cpp topology_test.cpp watchdog_test.cpp)
dotcompute_add_kernels(ring_test kernels.cpp)
target_include_directories(ring_test PRIVATE .)
target_compile_options(ring_test PRIVATE -O0)
