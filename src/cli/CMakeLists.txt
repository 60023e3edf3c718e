find_package(CLI11 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)

# From the words and files of a command line to a kernel's arguments, and back. Needs no runtime.
add_library(dotcompute_cli_data STATIC arguments.cpp files.cpp numbers.cpp npy/array.cpp npy/dtype.cpp npy/literal.cpp)
target_include_directories(dotcompute_cli_data PUBLIC "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src")

add_executable(dotcompute_cli
  cache.cpp compile.cpp crash_guard.cpp devices.cpp load_module.cpp main.cpp report.cpp run.cpp)
set_target_properties(dotcompute_cli PROPERTIES OUTPUT_NAME dotcompute)
target_compile_definitions(dotcompute_cli PRIVATE "DOTCOMPUTE_VERSION=\"${PROJECT_VERSION}\"")
target_link_libraries(dotcompute_cli PRIVATE dotcompute_cli_data dotcompute::dotcompute dotcompute_compiler_client
                                             CLI11::CLI11 nlohmann_json::nlohmann_json)
add_dependencies(dotcompute_cli dotcompute-compiler)
