add_library(fuzz_parts STATIC exercise.cc mutator.cc)
target_link_libraries(fuzz_parts PUBLIC twinfer twinfer_onnx_proto twinfer_test_options)

add_executable(mutated_models mutated_models_test.cc)
target_link_libraries(mutated_models PRIVATE fuzz_parts GTest::gtest_main)
add_test(NAME mutated_models COMMAND mutated_models WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")

if(CMAKE_CROSSCOMPILING)
  return()
endif()

# Without libFuzzer they are only compiled, which keeps them from rotting.
foreach(name model prepared profile run tensor_file)
  if(TWINFER_SANITIZERS MATCHES fuzzer)
    add_executable(${name}_fuzzer ${name}_fuzzer.cc)
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name}_fuzzer OBJECT ${name}_fuzzer.cc)
  endif()
  target_link_libraries(${name}_fuzzer PRIVATE fuzz_parts twinfer_input_files)
endforeach()
