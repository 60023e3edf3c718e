# What `cpack` makes: a tarball of everything, and on Debian a package for each component of Install.cmake.
set(CPACK_GENERATOR TGZ)
find_program(DOTCOMPUTE_DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DOTCOMPUTE_DPKG_SHLIBDEPS AND NOT CMAKE_CROSSCOMPILING)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}/packages")
set(CPACK_PACKAGE_FILE_NAME "dotcompute-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}")
string(TOLOWER "${CPACK_PACKAGE_FILE_NAME}" CPACK_PACKAGE_FILE_NAME)
set(CPACK_PACKAGE_VENDOR "DotCompute")
set(CPACK_PACKAGE_CONTACT "The DotCompute developers" CACHE STRING "The maintainer that packages name")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_SOURCE_GENERATOR "")

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

# A package that links the library takes later patches, but not the next minor release, which has another soname.
math(EXPR next_minor "${PROJECT_VERSION_MINOR} + 1")
file(WRITE "${PROJECT_BINARY_DIR}/debian/shlibs"
     "libdotcompute ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR} dotcompute-runtime (>= ${PROJECT_VERSION}), "
     "dotcompute-runtime (<< ${PROJECT_VERSION_MAJOR}.${next_minor})\n")
file(WRITE "${PROJECT_BINARY_DIR}/debian/triggers" "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_RUNTIME_PACKAGE_CONTROL_EXTRA "${PROJECT_BINARY_DIR}/debian/shlibs" "${PROJECT_BINARY_DIR}/debian/triggers")

set(CPACK_DEBIAN_RUNTIME_DESCRIPTION "The library, its back ends, the ready algorithms and the command line.")
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SECTION libs)
# It is the kernels that link SLEEF, so no scan of these files finds it.
set(CPACK_DEBIAN_RUNTIME_PACKAGE_DEPENDS libsleef3)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SUGGESTS "dotcompute-compiler, ocl-icd-libopencl1, libopenblas0")

set(CPACK_DEBIAN_COMPILER_DESCRIPTION "The kernel compiler, the headers, and the files for CMake and pkg-config.")
set(CPACK_DEBIAN_COMPILER_PACKAGE_DEPENDS "dotcompute-runtime (= ${PROJECT_VERSION}), libstdc++-12-dev | libstdc++-dev")
set(CPACK_DEBIAN_COMPILER_PACKAGE_SUGGESTS "libopenmpi-dev, prometheus-cpp-dev")

include(CPack)
