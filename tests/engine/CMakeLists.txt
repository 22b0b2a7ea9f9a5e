file(GLOB sources CONFIGURE_DEPENDS *.cc)
# WebAssembly has one thread, and one floating-point mode.
if(EMSCRIPTEN)
  list(FILTER sources EXCLUDE REGEX "_native_test[.]cc$")
endif()

add_executable(engine_tests ${sources})
target_link_libraries(engine_tests PRIVATE
  twinfer twinfer_onnx_proto twinfer_test_options GTest::gtest_main)
add_test(NAME engine_tests COMMAND engine_tests)
