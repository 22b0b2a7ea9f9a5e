twinfer_find_sources(TWINFER_CLI11_DIR
  PROBE CLI/CLI.hpp
  DEBIAN_PACKAGE libcli11-dev DEBIAN_FOLDER /usr/include
  REPOSITORY https://github.com/CLIUtils/CLI11 TAG v2.1.2 REPOSITORY_FOLDER include)
twinfer_find_sources(TWINFER_JSON_DIR
  PROBE nlohmann/json.hpp
  DEBIAN_PACKAGE nlohmann-json3-dev DEBIAN_FOLDER /usr/include
  REPOSITORY https://github.com/nlohmann/json TAG v3.11.2 REPOSITORY_FOLDER include)

# The benchmark of the runtime reads its inputs with these too.
add_library(twinfer_npy_files STATIC file.cc input_files.cc npy.cc npy_header.cc terminal.cc)
target_link_libraries(twinfer_npy_files PUBLIC twinfer PRIVATE twinfer_options)

add_executable(twinfer_cli
  arguments.cc
  bench_command.cc
  check_command.cc
  info_command.cc
  json_reports.cc
  main.cc
  output_files.cc
  prepare_command.cc
  run_command.cc
  staged_file.cc
  text_reports.cc)
set_target_properties(twinfer_cli PROPERTIES
  OUTPUT_NAME twinfer
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
target_compile_definitions(twinfer_cli PRIVATE TWINFER_VERSION="${PROJECT_VERSION}")
target_include_directories(twinfer_cli SYSTEM PRIVATE "${TWINFER_CLI11_DIR}" "${TWINFER_JSON_DIR}")
target_link_libraries(twinfer_cli PRIVATE twinfer_npy_files twinfer_options)
