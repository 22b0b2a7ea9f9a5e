# Provides the target `libprotobuf-lite`, its headers' folder, and a protoc of the same version.

set(protobuf_version 3.21.12)
set(protobuf_sha256 930c2c3b5ecc6c9c12615cf5ad93f1cd6e12d0aba862b572e076259970ac3a53)
set(protobuf_folder "${TWINFER_DOWNLOADS}/protobuf-${protobuf_version}")
set(TWINFER_PROTOBUF_ARCHIVE "" CACHE FILEPATH "A local copy of protobuf's v3.21.12 source archive")

function(twinfer_unpack_protobuf)
  set(archive "${TWINFER_PROTOBUF_ARCHIVE}")
  set(scratch "${protobuf_folder}.partial")
  if(archive)
    twinfer_has_hash(right "${archive}" ${protobuf_sha256})
    if(NOT right)
      message(FATAL_ERROR "${archive} is missing, or its SHA-256 is not ${protobuf_sha256}.")
    endif()
  else()
    set(archive "${scratch}/protobuf_${protobuf_version}.orig.tar.gz")
    twinfer_fetch_debian(source protobuf "${scratch}")
    twinfer_download("${archive}"
      "https://github.com/protocolbuffers/protobuf/archive/refs/tags/v${protobuf_version}.tar.gz"
      ${protobuf_sha256} TWINFER_PROTOBUF_ARCHIVE)
  endif()
  file(ARCHIVE_EXTRACT INPUT "${archive}" DESTINATION "${scratch}")
  file(RENAME "${scratch}/protobuf-${protobuf_version}" "${protobuf_folder}")
  file(REMOVE_RECURSE "${scratch}")
endfunction()

# Generated code compiles only against the library of protoc's own version.
function(twinfer_find_protoc)
  set(folder "${TWINFER_CACHE}/protoc-${protobuf_version}")
  find_program(TWINFER_PROTOC protoc HINTS "${folder}" NO_CMAKE_FIND_ROOT_PATH)
  execute_process(COMMAND "${TWINFER_PROTOC}" --version OUTPUT_VARIABLE found ERROR_QUIET)
  if(found MATCHES "libprotoc ${protobuf_version}")
    return()
  endif()
  message(STATUS "Building protoc ${protobuf_version}, once: this takes a few minutes")
  cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
  execute_process(COMMAND "${CMAKE_COMMAND}" -S "${protobuf_folder}" -B "${folder}"
                          -Dprotobuf_BUILD_TESTS=OFF -Dprotobuf_WITH_ZLIB=OFF -DCMAKE_CXX_FLAGS=-w
                  OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND "${CMAKE_COMMAND}" --build "${folder}" --target protoc --parallel ${cores}
                  OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
  unset(TWINFER_PROTOC CACHE)
  find_program(TWINFER_PROTOC protoc PATHS "${folder}" PATH_SUFFIXES Debug
               NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH REQUIRED)
endfunction()

if(NOT EXISTS "${protobuf_folder}")
  twinfer_unpack_protobuf()
endif()
twinfer_find_protoc()

enable_language(C)
foreach(part BUILD_TESTS BUILD_PROTOC_BINARIES BUILD_SHARED_LIBS WITH_ZLIB INSTALL)
  set(protobuf_${part} OFF CACHE INTERNAL "")
endforeach()
add_subdirectory("${protobuf_folder}" protobuf EXCLUDE_FROM_ALL)
set(TWINFER_PROTOBUF_INCLUDE_DIR "${protobuf_folder}/src")
