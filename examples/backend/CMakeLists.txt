cmake_minimum_required(VERSION 3.22)
project(toy_backend LANGUAGES CXX)

find_package(twinfer REQUIRED)
add_executable(toy_backend toy_backend.cpp)
target_link_libraries(toy_backend PRIVATE twinfer::twinfer)
