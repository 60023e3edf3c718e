# A part of libdotcompute: the instruments that need no other library.
find_package(nlohmann_json 3.11 REQUIRED)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(dotcompute_telemetry OBJECT ${sources})
target_include_directories(dotcompute_telemetry PRIVATE "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(dotcompute_telemetry PRIVATE nlohmann_json::nlohmann_json)
target_sources(dotcompute PRIVATE $<TARGET_OBJECTS:dotcompute_telemetry>)

# NVTX is only headers, which open the tool that has started the process.
find_path(DOTCOMPUTE_NVTX_HEADERS nvtx3/nvToolsExt.h HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda /opt/cuda
          PATH_SUFFIXES include)
if(DOTCOMPUTE_NVTX_HEADERS AND NOT APPLE)
  target_include_directories(dotcompute_telemetry SYSTEM PRIVATE "${DOTCOMPUTE_NVTX_HEADERS}")
  target_compile_definitions(dotcompute_telemetry PRIVATE DOTCOMPUTE_HAS_NVTX)
elseif(NOT APPLE)
  message(STATUS "nvtx3/nvToolsExt.h is not found, so NVTX ranges are left out")
endif()
