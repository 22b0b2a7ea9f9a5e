twinfer_find_sources(TWINFER_CLI11_DIR
  PROBE CLI/CLI.hpp
  DEBIAN_PACKAGE libcli11-dev DEBIAN_FOLDER /usr/include
  REPOSITORY https://github.com/CLIUtils/CLI11 TAG v2.1.2 REPOSITORY_FOLDER include)
twinfer_find_sources(TWINFER_JSON_DIR
  PROBE nlohmann/json.hpp
  DEBIAN_PACKAGE nlohmann-json3-dev DEBIAN_FOLDER /usr/include
  REPOSITORY https://github.com/nlohmann/json TAG v3.11.2 REPOSITORY_FOLDER include)
twinfer_find_sources(TWINFER_STB_DIR
  PROBE stb_image_resize.h
  DEBIAN_PACKAGE libstb-dev DEBIAN_FOLDER /usr/include/stb
  REPOSITORY https://github.com/nothings/stb TAG 8b5f1f37b5b75829fc72d38e7b5d4bcbf8a26d55
  REPOSITORY_FOLDER .)
twinfer_find_library(minizip PROBE minizip/unzip.h DEBIAN_PACKAGE libminizip-dev)
twinfer_find_library(z PROBE zlib.h DEBIAN_PACKAGE zlib1g-dev)

add_library(twinfer_stb STATIC io/formats/stb.c)
target_include_directories(twinfer_stb SYSTEM PUBLIC "${TWINFER_STB_DIR}")
# Resized pixels must have the same bits on every target.
target_compile_options(twinfer_stb PRIVATE -O2 -ffp-contract=off -fno-tree-vectorize)

# The benchmark of the runtime reads its inputs with these too.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS io/*.cc)
add_library(twinfer_input_files STATIC ${sources})
target_include_directories(twinfer_input_files SYSTEM PUBLIC "${TWINFER_JSON_DIR}")
target_link_libraries(twinfer_input_files
  PUBLIC twinfer PRIVATE twinfer_options twinfer_stb minizip z)
twinfer_compile_together(twinfer_input_files)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cli/*.cc)
add_executable(twinfer_cli ${sources})
set_target_properties(twinfer_cli PROPERTIES
  OUTPUT_NAME twinfer
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
target_compile_definitions(twinfer_cli PRIVATE TWINFER_VERSION="${PROJECT_VERSION}")
target_include_directories(twinfer_cli SYSTEM PRIVATE "${TWINFER_CLI11_DIR}")
target_link_libraries(twinfer_cli PRIVATE twinfer_input_files twinfer_options)
twinfer_compile_together(twinfer_cli)
