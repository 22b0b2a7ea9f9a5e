cmake_minimum_required(VERSION 3.22)
project(serve_digits LANGUAGES CXX)

find_package(twinfer REQUIRED)
add_executable(serve_digits serve_digits.cpp)
target_link_libraries(serve_digits PRIVATE twinfer::twinfer)
