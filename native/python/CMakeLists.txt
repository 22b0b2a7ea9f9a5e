# The extension module of the Python package. pyproject.toml, at the root, builds it.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(twinfer_python NB_SUPPRESS_WARNINGS module.cc)
set_target_properties(twinfer_python PROPERTIES OUTPUT_NAME _native)
target_link_libraries(twinfer_python PRIVATE twinfer twinfer_options)
# Another module in the process may have its own protobuf.
target_link_options(twinfer_python PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)
install(TARGETS twinfer_python DESTINATION twinfer COMPONENT python)
