add_library(graph_test_kernels STATIC)
target_include_directories(graph_test_kernels PUBLIC .)
target_link_libraries(graph_test_kernels PUBLIC dotcompute::dotcompute)
dotcompute_add_kernels(graph_test_kernels kernels.cpp)

dotcompute_add_test(graph_test graph_test.cpp host_test.cpp native_test.cpp plan_test.cpp rebind_test.cpp)
dotcompute_add_test(fusion_test fusion_test.cpp language_test.cpp proof_test.cpp random_graph_test.cpp)
dotcompute_add_test(pipeline_test pipeline_test.cpp failure_test.cpp stream_test.cpp)
foreach(suite graph fusion pipeline)
  target_link_libraries(${suite}_test PRIVATE graph_test_kernels)
  target_compile_options(${suite}_test PRIVATE -O0)
endforeach()
# TSan's search for deadlocks gives up at 64 locks held together, and one graph here has a thousand buffers.
set_tests_properties(fusion_test PROPERTIES ENVIRONMENT_MODIFICATION "TSAN_OPTIONS=string_append: detect_deadlocks=0")
