dotcompute_add_test(groups_test atomic_test.cpp attribute_test.cpp barrier_test.cpp host_test.cpp subgroup_test.cpp)
dotcompute_add_kernels(groups_test atomic_kernels.cpp barrier_kernels.cpp subgroup_kernels.cpp)
