# Links kernels.ispc into bench_cpu once for each target, so that the machine that is measured needs no ISPC.
find_program(DOTCOMPUTE_BENCH_ISPC ispc HINTS "${DOTCOMPUTE_SETUP_DIR}/conda/bin")
find_package(OpenMP QUIET COMPONENTS CXX)
if(NOT EXISTS "${DOTCOMPUTE_BENCH_ISPC}" OR NOT OpenMP_CXX_FOUND OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  message(STATUS "bench_cpu's ISPC peer is left out: it needs ispc, OpenMP and x86-64")
  return()
endif()

set(ispc_targets avx2-i32x8 avx2-i32x16 avx512skx-i32x8 avx512skx-i32x16 avx512skx-i16x32 avx512skx-i8x64)
foreach(target IN LISTS ispc_targets)
  string(MAKE_C_IDENTIFIER ${target} suffix)
  add_custom_command(
    OUTPUT ispc_${suffix}.o
    COMMAND "${DOTCOMPUTE_BENCH_ISPC}" -O3 --pic --wno-perf --target=${target} -DSUFFIX=${suffix}
            "${CMAKE_CURRENT_LIST_DIR}/kernels.ispc" -o ispc_${suffix}.o
    DEPENDS "${CMAKE_CURRENT_LIST_DIR}/kernels.ispc"
    VERBATIM)
  target_sources(bench_cpu PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/ispc_${suffix}.o")
endforeach()

execute_process(COMMAND "${DOTCOMPUTE_BENCH_ISPC}" --version OUTPUT_VARIABLE ispc_version)
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" ispc_version "${ispc_version}")
list(JOIN ispc_targets "," ispc_targets)
target_compile_definitions(bench_cpu PRIVATE "BENCH_ISPC_TARGETS=\"${ispc_targets}\""
                                             "BENCH_ISPC_VERSION=\"${ispc_version}\"")
target_link_libraries(bench_cpu PRIVATE OpenMP::OpenMP_CXX)
set_target_properties(bench_cpu PROPERTIES ENABLE_EXPORTS ON) # It finds the kernels by their names.
