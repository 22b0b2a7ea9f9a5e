# A program of its own, since it replaces operator new.
add_executable(allocation_faults allocation_faults_test.cc)
target_link_libraries(allocation_faults PRIVATE engine_test_models GTest::gtest_main)
target_link_options(allocation_faults PRIVATE
  LINKER:--wrap=_ZN6google8protobuf11MessageLite21ParsePartialFromArrayEPKvi)
add_test(NAME allocation_faults COMMAND allocation_faults)
