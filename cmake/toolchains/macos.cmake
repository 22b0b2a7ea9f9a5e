set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
# CMake insists on this tool, though nothing here is installed.
set(CMAKE_INSTALL_NAME_TOOL true CACHE FILEPATH "")
set(zig_target aarch64-macos.13.3)
include("${CMAKE_CURRENT_LIST_DIR}/zig.cmake")
