if(NOT TARGET dotcompute::dotcompute OR NOT TARGET dotcompute::compiler) # TEMPORARY
  return() # TEMPORARY
endif() # TEMPORARY
add_executable(vector_add vector_add/main.cpp)
target_link_libraries(vector_add PRIVATE dotcompute::dotcompute)
dotcompute_add_kernels(vector_add vector_add/kernels.cpp)

add_executable(demo demo/main.cpp)
target_link_libraries(demo PRIVATE dotcompute::dotcompute)
dotcompute_add_kernels(demo demo/kernels.cpp)

find_package(CLI11 REQUIRED)
find_package(JPEG QUIET)
find_package(PNG QUIET)
find_path(EXIF_INCLUDE_DIR libexif/exif-data.h)
find_library(EXIF_LIBRARY exif)
if(JPEG_FOUND AND PNG_FOUND AND EXIF_INCLUDE_DIR AND EXIF_LIBRARY)
  add_executable(blur blur/image.cpp blur/jpeg.cpp blur/main.cpp blur/png.cpp)
  target_include_directories(blur SYSTEM PRIVATE "${EXIF_INCLUDE_DIR}")
  target_link_libraries(blur PRIVATE dotcompute::dotcompute CLI11::CLI11 JPEG::JPEG PNG::PNG "${EXIF_LIBRARY}")
  dotcompute_add_kernels(blur blur/kernels.cpp)
else()
  message(STATUS "libjpeg, libpng or libexif is not found, so the example blur is left out")
endif()
