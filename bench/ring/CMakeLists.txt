add_executable(bench_ring floors.cpp latency_rows.cpp main.cpp pagerank_rows.cpp throughput_rows.cpp)
dotcompute_add_kernels(bench_ring kernels.cpp)
target_link_libraries(bench_ring PRIVATE bench_figures dotcompute_cuda_driver example_pagerank ${CMAKE_DL_LIBS})
add_dependencies(bench_ring dotcompute::compiler)
