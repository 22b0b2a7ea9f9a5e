# Finds what the build depends on: a local copy first, then Debian's archive, then upstream.

if(DEFINED ENV{TWINFER_CACHE})
  set(default_cache "$ENV{TWINFER_CACHE}")
elseif(DEFINED ENV{XDG_CACHE_HOME})
  set(default_cache "$ENV{XDG_CACHE_HOME}/twinfer")
elseif(DEFINED ENV{HOME})
  set(default_cache "$ENV{HOME}/.cache/twinfer")
else()
  set(default_cache "${PROJECT_BINARY_DIR}/cache")
endif()
set(TWINFER_CACHE "${default_cache}" CACHE PATH "Where downloads are kept, for every checkout")
set(TWINFER_DOWNLOADS "${TWINFER_CACHE}/downloads")

# Runs tools/fetch_debian_package.sh. The caller looks for the files, so a failure is not fatal.
function(twinfer_fetch_debian kind package folder)
  message(STATUS "Fetching ${package} from the system's package archive")
  execute_process(COMMAND bash "${PROJECT_SOURCE_DIR}/tools/fetch_debian_package.sh"
                          ${kind} ${package} "${folder}" ${ARGN})
endfunction()

# Sets `result` to whether `file` exists and has this SHA-256.
function(twinfer_has_hash result file sha256)
  set(actual "")
  if(EXISTS "${file}")
    file(SHA256 "${file}" actual)
  endif()
  string(COMPARE EQUAL "${actual}" "${sha256}" equal)
  set(${result} ${equal} PARENT_SCOPE)
endfunction()

# Downloads `url` to `file`, unless `file` is already right. `variable` is the user's way around it.
function(twinfer_download file url sha256 variable)
  twinfer_has_hash(present "${file}" ${sha256})
  if(present)
    return()
  endif()
  message(STATUS "Downloading ${url}")
  file(DOWNLOAD "${url}" "${file}" TLS_VERIFY ON INACTIVITY_TIMEOUT 60 STATUS status)
  twinfer_has_hash(present "${file}" ${sha256})
  if(NOT present)
    file(REMOVE "${file}")
    message(FATAL_ERROR "Cannot get ${url} with SHA-256 ${sha256} (${status}). "
                        "Point -D${variable} at a local copy.")
  endif()
endfunction()

# Sets the cache variable `variable` to the folder that holds PROBE, for a library that is used as
# source and so serves every target. DEBIAN_PACKAGE installs that folder as DEBIAN_FOLDER; in
# REPOSITORY at TAG, which may be a commit, it is REPOSITORY_FOLDER.
function(twinfer_find_sources variable)
  cmake_parse_arguments(PARSE_ARGV 1 arg ""
                        "PROBE;DEBIAN_PACKAGE;DEBIAN_FOLDER;REPOSITORY;TAG;REPOSITORY_FOLDER" "")
  set(unpacked "${TWINFER_DOWNLOADS}/${arg_DEBIAN_PACKAGE}")
  set(cloned "${unpacked}-${arg_TAG}")
  set(search ${variable} "${arg_PROBE}" NO_CMAKE_FIND_ROOT_PATH PATHS "${arg_DEBIAN_FOLDER}"
             "${unpacked}${arg_DEBIAN_FOLDER}" "${cloned}/${arg_REPOSITORY_FOLDER}")

  find_path(${search})
  if(NOT ${variable})
    twinfer_fetch_debian(binary ${arg_DEBIAN_PACKAGE} "${unpacked}")
    find_path(${search})
  endif()
  if(NOT ${variable})
    execute_process(COMMAND git init --quiet "${cloned}")
    execute_process(COMMAND git -C "${cloned}" fetch --depth 1 ${arg_REPOSITORY} ${arg_TAG})
    execute_process(COMMAND git -C "${cloned}" checkout --quiet FETCH_HEAD)
    find_path(${search})
  endif()
  if(NOT ${variable})
    message(FATAL_ERROR "Cannot find ${arg_PROBE}. Install ${arg_DEBIAN_PACKAGE}, "
                        "or point -D${variable} at the folder that holds it.")
  endif()
endfunction()

# Sets the cache variable `variable` to the folder that holds PROBE, for a library of one file. It
# is in FOLDER of the source archive of VERSION of PyPI's PACKAGE, which must have this SHA256.
function(twinfer_find_pypi_sources variable)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PROBE;PACKAGE;VERSION;FOLDER;SHA256" "")
  set(unpacked "${TWINFER_DOWNLOADS}/${arg_PACKAGE}-${arg_VERSION}")
  set(${variable} "${unpacked}/${arg_FOLDER}" CACHE PATH "The folder that holds ${arg_PROBE}")
  if(EXISTS "${${variable}}/${arg_PROBE}")
    return()
  endif()
  message(STATUS "Fetching ${arg_PROBE} with pip")
  # pip runs an archive's setup script to read its name, so it must check the hash first.
  set(pin "${PROJECT_BINARY_DIR}/${arg_PACKAGE}-requirements.txt")
  file(WRITE "${pin}" "${arg_PACKAGE}==${arg_VERSION} --hash=sha256:${arg_SHA256}\n")
  execute_process(COMMAND python3 -m pip download --requirement "${pin}" --dest "${TWINFER_DOWNLOADS}"
                          --quiet --disable-pip-version-check --no-deps --no-binary ${arg_PACKAGE})
  twinfer_has_hash(present "${unpacked}.tar.gz" ${arg_SHA256})
  if(present)
    file(ARCHIVE_EXTRACT INPUT "${unpacked}.tar.gz" DESTINATION "${TWINFER_DOWNLOADS}")
  endif()
  if(NOT EXISTS "${${variable}}/${arg_PROBE}")
    message(FATAL_ERROR "Cannot get ${arg_PROBE} from ${arg_PACKAGE} ${arg_VERSION}. Install pip, "
                        "or point -D${variable} at the folder that holds it.")
  endif()
endfunction()

# Defines the imported target `name` for a library that is built for the target's CPU. It is the
# system's, or else unpacked from DEBIAN_PACKAGE. The cache variables TWINFER_<NAME>_LIBRARY and
# TWINFER_<NAME>_DIR give the archive, and the folder that holds the header PROBE.
function(twinfer_find_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PROBE;DEBIAN_PACKAGE" "")
  string(TOUPPER "TWINFER_${name}" variable)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    set(architecture arm64)
  else()
    set(architecture amd64)
  endif()
  set(unpacked "${TWINFER_DOWNLOADS}/${arg_DEBIAN_PACKAGE}-${architecture}")
  set(search ${variable}_LIBRARY NAMES lib${name}.a ${name} PATHS
             "${unpacked}/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}")

  find_library(${search})
  if(NOT ${variable}_LIBRARY)
    twinfer_fetch_debian(binary ${arg_DEBIAN_PACKAGE} "${unpacked}" ${architecture})
    find_library(${search})
  endif()
  find_path(${variable}_DIR "${arg_PROBE}" HINTS "${unpacked}/usr/include")
  if(NOT ${variable}_LIBRARY OR NOT ${variable}_DIR)
    message(FATAL_ERROR "Cannot find lib${name}. Install ${arg_DEBIAN_PACKAGE}:${architecture}, "
                        "or point -D${variable}_LIBRARY and -D${variable}_DIR at a copy.")
  endif()
  add_library(${name} UNKNOWN IMPORTED)
  # Debian keeps the headers that depend on the CPU in a folder of their own.
  file(GLOB headers "${${variable}_DIR}" "${${variable}_DIR}/${CMAKE_LIBRARY_ARCHITECTURE}")
  set_target_properties(${name} PROPERTIES
    IMPORTED_LOCATION "${${variable}_LIBRARY}" INTERFACE_INCLUDE_DIRECTORIES "${headers}")
endfunction()
