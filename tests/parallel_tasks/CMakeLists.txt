# A program of its own, since the linker sends these calls through it.
add_executable(parallel_tasks parallel_tasks_test.cc)
target_link_libraries(parallel_tasks PRIVATE twinfer twinfer_test_options GTest::gtest_main)
foreach(symbol
    _ZN7twinfer6engine10ThreadPool12parallel_forEmmNS0_11FunctionRefIFvmmEEE
    _Znwm _ZnwmRKSt9nothrow_t __cxa_allocate_exception __cxa_guard_acquire
    __tsan_atomic32_fetch_add __tsan_atomic64_fetch_add)
  target_link_options(parallel_tasks PRIVATE LINKER:--wrap=${symbol})
endforeach()
# The layers' code is the same on every CPU, and an emulator would take minutes.
if(NOT CMAKE_CROSSCOMPILING)
  add_test(NAME parallel_tasks COMMAND parallel_tasks WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
endif()
