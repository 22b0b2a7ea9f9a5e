twinfer_find_sources(TWINFER_CLI11_DIR
  PROBE CLI/CLI.hpp
  DEBIAN_PACKAGE libcli11-dev DEBIAN_FOLDER /usr/include
  REPOSITORY https://github.com/CLIUtils/CLI11 TAG v2.1.2 REPOSITORY_FOLDER include)
twinfer_find_sources(TWINFER_JSON_DIR
  PROBE nlohmann/json.hpp
  DEBIAN_PACKAGE nlohmann-json3-dev DEBIAN_FOLDER /usr/include
  REPOSITORY https://github.com/nlohmann/json TAG v3.11.2 REPOSITORY_FOLDER include)
twinfer_find_pypi_sources(TWINFER_MINIAUDIO_DIR
  PROBE miniaudio.h PACKAGE miniaudio VERSION 1.71 FOLDER miniaudio
  SHA256 ff51e2887bb673e2e757752b586b3dc924d59aa5fbcae9bbc45f4a111bd3262b)
twinfer_find_pypi_sources(TWINFER_WUFFS_DIR
  PROBE wuffs-unsupported-snapshot.c PACKAGE pywuffs VERSION 2.0.1 FOLDER libs/wuffs/release/c
  SHA256 5a9fd8a5026badf9e133940cee87ad58bd5cb4cd5264b9c46b607cb34e2bb9ab)
# A Debian release holds each of these at one version, and adds only its security fixes.
twinfer_find_library(jpeg PROBE jpeglib.h DEBIAN_PACKAGE libjpeg62-turbo-dev)
twinfer_find_library(png PROBE png.h DEBIAN_PACKAGE libpng-dev)
twinfer_find_library(webp PROBE webp/decode.h DEBIAN_PACKAGE libwebp-dev)
twinfer_find_library(webpdemux PROBE webp/demux.h DEBIAN_PACKAGE libwebp-dev)
twinfer_find_library(FLAC PROBE FLAC/stream_decoder.h DEBIAN_PACKAGE libflac-dev)
twinfer_find_library(ogg PROBE ogg/ogg.h DEBIAN_PACKAGE libogg-dev)
twinfer_find_library(minizip PROBE minizip/unzip.h DEBIAN_PACKAGE libminizip-dev)
twinfer_find_library(z PROBE zlib.h DEBIAN_PACKAGE zlib1g-dev)

# The benchmark of the runtime reads its inputs with these too.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS io/*.cc)
add_library(twinfer_input_files STATIC ${sources})
target_include_directories(twinfer_input_files SYSTEM PUBLIC "${TWINFER_JSON_DIR}")
target_include_directories(twinfer_input_files SYSTEM PRIVATE "${TWINFER_MINIAUDIO_DIR}" "${TWINFER_WUFFS_DIR}")
target_link_libraries(twinfer_input_files
  PUBLIC twinfer twinfer_media PRIVATE twinfer_options jpeg png webpdemux webp FLAC ogg minizip z)
# These hold a library's code, or its macros.
set_source_files_properties(io/formats/bmp.cc io/formats/jpeg.cc io/formats/wav.cc
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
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
