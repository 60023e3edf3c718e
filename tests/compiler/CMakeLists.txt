dotcompute_add_test(compiler_test refusal_test.cpp source_test.cpp)
