# The Node-API addon. tools/build.sh puts it in the npm package.
set(modules "${PROJECT_SOURCE_DIR}/node_modules")

add_library(twinfer_node MODULE addon.cc loading.cc run_threads.cc)
set_target_properties(twinfer_node PROPERTIES
  OUTPUT_NAME twinfer PREFIX "" SUFFIX .node CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
target_include_directories(twinfer_node SYSTEM PRIVATE
  "${modules}/node-addon-api" "${modules}/node-api-headers/include")
target_compile_definitions(twinfer_node PRIVATE NAPI_VERSION=8 NAPI_CPP_EXCEPTIONS
  # A worker that is being terminated can take no exception.
  NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS)
target_link_libraries(twinfer_node PRIVATE twinfer twinfer_options)

if(APPLE)
  # Node loads a library as it does a bundle, on which Zig's linker crashes.
  set(CMAKE_SHARED_MODULE_CREATE_CXX_FLAGS -shared)
  target_link_options(twinfer_node PRIVATE LINKER:-undefined,dynamic_lookup)
elseif(WIN32)
  set(imports "${CMAKE_CURRENT_BINARY_DIR}/node.lib")
  execute_process(COMMAND ${CMAKE_DLLTOOL} -m i386:x86-64 -l "${imports}"
    -d "${modules}/node-api-headers/def/node_api.def" COMMAND_ERROR_IS_FATAL ANY)
  target_link_libraries(twinfer_node PRIVATE "${imports}" -static)
endif()
twinfer_plugin(twinfer_node "napi_register_module_v*; node_api_module_get_api_version_v*")
