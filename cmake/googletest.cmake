# Provides GTest::gtest_main, GTest::gmock and `twinfer_test_options`, on every target.

twinfer_find_sources(TWINFER_GOOGLETEST_DIR
  PROBE googlemock/CMakeLists.txt
  DEBIAN_PACKAGE googletest DEBIAN_FOLDER /usr/src/googletest
  REPOSITORY https://github.com/google/googletest TAG release-1.12.1 REPOSITORY_FOLDER .)

set(INSTALL_GTEST OFF CACHE INTERNAL "")
if(EMSCRIPTEN)
  set(gtest_disable_pthreads ON CACHE INTERNAL "")
endif()
add_subdirectory("${TWINFER_GOOGLETEST_DIR}" googletest EXCLUDE_FROM_ALL)
foreach(target gtest gtest_main gmock gmock_main)
  target_compile_options(${target} PRIVATE -O0 -w)
endforeach()
include(GoogleTest)

# Tests take longer to compile than to run.
add_library(twinfer_test_options INTERFACE)
target_link_libraries(twinfer_test_options INTERFACE twinfer_options)
target_compile_options(twinfer_test_options INTERFACE -O1)
if(EMSCRIPTEN)
  target_link_options(twinfer_test_options INTERFACE
    -O1 -sNODERAWFS -sEXIT_RUNTIME -sSTACK_SIZE=1MB -sALLOW_MEMORY_GROWTH)
  # The root package.json would make Node read the test programs as ES modules.
  file(WRITE "${PROJECT_BINARY_DIR}/tests/package.json" "{\"type\": \"commonjs\"}\n")
endif()
