# The extension module of the Python package. pyproject.toml, at the root, builds it.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
# A cross build has the headers and the file name of another CPU's Python.
if(TWINFER_PYTHON_HEADERS)
  set(Python_INCLUDE_DIRS "${TWINFER_PYTHON_HEADERS}")
  set_target_properties(Python::Module PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${Python_INCLUDE_DIRS}")
endif()
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(twinfer_python NB_SUPPRESS_WARNINGS module.cc plain_runner.cc quantizer.cc)
if(TWINFER_PYTHON_SUFFIX)
  set_target_properties(twinfer_python PROPERTIES SUFFIX "${TWINFER_PYTHON_SUFFIX}")
endif()
set_target_properties(twinfer_python PROPERTIES OUTPUT_NAME _native)
target_link_libraries(twinfer_python PRIVATE twinfer twinfer_options)
twinfer_plugin(twinfer_python "PyInit_*")
install(TARGETS twinfer_python DESTINATION twinfer COMPONENT python)
