# Provides `twinfer_onnx_proto`: protobuf-lite, and the code generated from ONNX's schema.

include("${CMAKE_CURRENT_LIST_DIR}/protobuf.cmake")

set(onnx_version 1.24.0)
set(onnx_proto_sha256 a05674082c0834a3bbbb9e7d94c85d67846a1bb6cdc691cfb30ebd38723cabc1)
set(TWINFER_ONNX_PROTO "${TWINFER_DOWNLOADS}/onnx-${onnx_version}/onnx/onnx-ml.proto"
    CACHE FILEPATH "onnx-ml.proto of ONNX ${onnx_version}; fetched if it is missing")

# The schema is the same in every wheel, so any Python will do to fetch this one.
function(twinfer_fetch_onnx_proto)
  set(scratch "${PROJECT_BINARY_DIR}/onnx-wheel")
  message(STATUS "Fetching ONNX ${onnx_version}'s schema with pip")
  execute_process(COMMAND python3 -m pip download onnx==${onnx_version} --dest "${scratch}"
                          --quiet --disable-pip-version-check --no-deps --only-binary=:all:
                          --python-version 3.12 --platform manylinux_2_28_x86_64)
  file(GLOB wheel "${scratch}/*.whl")
  if(wheel)
    file(ARCHIVE_EXTRACT INPUT "${wheel}" DESTINATION "${scratch}" PATTERNS onnx/onnx-ml.proto)
    cmake_path(GET TWINFER_ONNX_PROTO PARENT_PATH folder)
    file(MAKE_DIRECTORY "${folder}")
    file(COPY_FILE "${scratch}/onnx/onnx-ml.proto" "${TWINFER_ONNX_PROTO}")
  endif()
  file(REMOVE_RECURSE "${scratch}")
  twinfer_download("${TWINFER_ONNX_PROTO}"
    "https://raw.githubusercontent.com/onnx/onnx/v${onnx_version}/onnx/onnx-ml.proto"
    ${onnx_proto_sha256} TWINFER_ONNX_PROTO)
endfunction()

if(NOT EXISTS "${TWINFER_ONNX_PROTO}")
  twinfer_fetch_onnx_proto()
endif()

set(generated "${PROJECT_BINARY_DIR}/onnx_proto")
# The engine never looks inside these messages. As bytes they are copied whole, and need no code.
file(READ "${TWINFER_ONNX_PROTO}" schema)
string(REGEX REPLACE
  "repeated (TrainingInfoProto|TensorAnnotation|(Node)?DeviceConfigurationProto) " "repeated bytes "
  schema "${schema}")
file(WRITE "${generated}/schema.txt" "${schema}")
configure_file("${generated}/schema.txt" "${generated}/onnx-ml.proto" COPYONLY)
add_custom_command(
  OUTPUT "${generated}/onnx-ml.pb.cc" "${generated}/onnx-ml.pb.h"
  COMMAND "${TWINFER_PROTOC}" --cpp_out=lite:. onnx-ml.proto
  DEPENDS "${generated}/onnx-ml.proto"
  WORKING_DIRECTORY "${generated}"
  VERBATIM)

# The linter needs the generated header, but no compiled code.
add_custom_target(twinfer_onnx_schema DEPENDS "${generated}/onnx-ml.pb.h")

add_library(twinfer_onnx_proto STATIC "${generated}/onnx-ml.pb.cc")
target_include_directories(twinfer_onnx_proto SYSTEM PUBLIC
  $<BUILD_INTERFACE:${generated}> $<BUILD_INTERFACE:${TWINFER_PROTOBUF_INCLUDE_DIR}>)
target_link_libraries(twinfer_onnx_proto PUBLIC libprotobuf-lite)

# Parsing is cold code, and its warnings are not ours to mend.
foreach(target twinfer_onnx_proto libprotobuf-lite)
  target_compile_options(${target} PRIVATE -w $<$<NOT:$<BOOL:${EMSCRIPTEN}>>:-Os>
    # Its messages name its source files.
    "-ffile-prefix-map=${TWINFER_DOWNLOADS}/="
    # It copies no bytes to a null pointer, for an empty list.
    $<$<BOOL:${TWINFER_SANITIZERS}>:-fno-sanitize=nonnull-attribute>)
endforeach()
