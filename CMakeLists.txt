cmake_minimum_required(VERSION 3.22)

# package.json holds the one version number.
file(READ package.json manifest)
string(JSON version GET "${manifest}" version)
project(twinfer VERSION ${version} LANGUAGES CXX)

option(TWINFER_BUILD_TESTS "Build the googletest suite" OFF)
option(TWINFER_WARNINGS_AS_ERRORS "Fail on a warning from GCC 12 or Emscripten" OFF)
option(TWINFER_USE_CCACHE "Compile through ccache, if it is installed" OFF)
set(TWINFER_SANITIZERS "" CACHE STRING "Values for -fsanitize=, separated by spaces")

include(cmake/downloads.cmake)
include(cmake/ccache.cmake)
include(cmake/compiler_options.cmake)
include(cmake/compile_time.cmake)
include(cmake/onnx_proto.cmake)

add_subdirectory(engine)
add_subdirectory(targets)
if(EMSCRIPTEN)
  add_subdirectory(web)
else()
  add_subdirectory(native)
  add_subdirectory(bench)
  include(cmake/install.cmake)
  include(cmake/tarball.cmake)
endif()

if(TWINFER_BUILD_TESTS)
  enable_testing()
  include(cmake/googletest.cmake)
  add_subdirectory(tests/engine)
  add_subdirectory(tests/fuzz)
  if(NOT EMSCRIPTEN AND NOT TWINFER_SANITIZERS)
    add_subdirectory(tests/allocation_faults)
  endif()
  # The sanitizers add symbols and constructors of their own.
  if(CMAKE_EXPORT_COMPILE_COMMANDS AND NOT TWINFER_SANITIZERS)
    add_test(NAME kernel_objects
             COMMAND bash "${PROJECT_SOURCE_DIR}/tools/check_kernel_objects.sh" "${CMAKE_NM}" .)
  endif()
endif()
