file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc ../targets/*.cc)
# WebAssembly has one thread, and one floating-point mode.
if(EMSCRIPTEN)
  list(FILTER sources EXCLUDE REGEX "_native_test[.]cc$")
endif()

# What builds and runs small models, which other test programs use too.
list(FILTER sources EXCLUDE REGEX "/support/(array|model|running)[.]cc$")
add_library(engine_test_models STATIC support/array.cc support/model.cc support/running.cc)
target_link_libraries(engine_test_models PUBLIC twinfer twinfer_onnx_proto twinfer_test_options)

add_executable(engine_tests ${sources})
target_link_libraries(engine_tests PRIVATE engine_test_models GTest::gtest_main)
twinfer_compile_together(engine_tests)
# qemu itself aborts when the child of a fork starts a thread.
if(CMAKE_CROSSCOMPILING_EMULATOR MATCHES qemu)
  set(filter --gtest_filter=-Fork.AChild*)
endif()
add_test(NAME engine_tests COMMAND engine_tests ${filter})
