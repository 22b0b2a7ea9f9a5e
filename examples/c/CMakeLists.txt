cmake_minimum_required(VERSION 3.22)
project(read_digit LANGUAGES C)

find_package(twinfer REQUIRED)
add_executable(read_digit read_digit.c)
target_link_libraries(read_digit PRIVATE twinfer::twinfer)
