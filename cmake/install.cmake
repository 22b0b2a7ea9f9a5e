# What `cmake --install` gives: the CLI, the libraries, the headers, what finds them, and the licences.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# Appends the file of `target`, and of each static library that it links, to `archives`.
function(twinfer_collect_archives target)
  if(NOT TARGET "${target}")
    return()
  endif()
  get_target_property(type ${target} TYPE)
  if(NOT type STREQUAL STATIC_LIBRARY OR "$<TARGET_FILE:${target}>" IN_LIST archives)
    return()
  endif()
  list(APPEND archives "$<TARGET_FILE:${target}>")
  get_target_property(links ${target} LINK_LIBRARIES)
  foreach(link ${links})
    twinfer_collect_archives("${link}")
  endforeach()
  set(archives "${archives}" PARENT_SCOPE)
endfunction()

set(archives "")
twinfer_collect_archives(twinfer)

# The archive and the headers are made while installing, which keeps that work out of every build.
set(staging "${PROJECT_BINARY_DIR}/staging")
install(CODE "
  include(\"${CMAKE_CURRENT_LIST_DIR}/staging.cmake\")
  file(REMOVE_RECURSE \"${staging}\")
  twinfer_stage_headers(\"${PROJECT_SOURCE_DIR}\" \"${staging}/include\")
  twinfer_stage_archive(\"${staging}\" ARCHIVES \"${archives}\"
    AR \"${CMAKE_AR}\" NM \"${CMAKE_NM}\" OBJCOPY \"${CMAKE_OBJCOPY}\")")
install(DIRECTORY "${staging}/include/" TYPE INCLUDE)
install(FILES "${staging}/libtwinfer.a" TYPE LIB)
install(CODE "file(REMOVE_RECURSE \"${staging}\")")

install(TARGETS twinfer_cli COMPONENT cli)
install(FILES engine/api/c/twinfer.h TYPE INCLUDE)
install(FILES LICENSE THIRD_PARTY_NOTICES TYPE DOC COMPONENT cli)

# What a C compiler's driver leaves out when it links.
set(cxx_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(REMOVE_ITEM cxx_runtime ${CMAKE_C_IMPLICIT_LINK_LIBRARIES})

if(is_position_independent AND CMAKE_SYSTEM_NAME STREQUAL Linux AND NOT CMAKE_CROSSCOMPILING)
  add_library(twinfer_shared SHARED $<TARGET_OBJECTS:twinfer_api_c>)
  target_link_libraries(twinfer_shared PRIVATE -Wl,--whole-archive "$<TARGET_FILE:twinfer_api>"
    -Wl,--no-whole-archive twinfer)
  set(exports "${CMAKE_CURRENT_LIST_DIR}/exports.map")
  target_link_options(twinfer_shared PRIVATE "LINKER:--version-script=${exports}" LINKER:--no-undefined)
  # Until 1.0, a minor release may change the C++ types' layout.
  set_target_properties(twinfer_shared PROPERTIES OUTPUT_NAME twinfer LINK_DEPENDS "${exports}"
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  # So that whatever builds the CLI leaves all that is installed.
  add_dependencies(twinfer_cli twinfer_shared)
  install(TARGETS twinfer_shared)
endif()

list(TRANSFORM cxx_runtime PREPEND -l OUTPUT_VARIABLE cxx_runtime_flags)
list(JOIN cxx_runtime_flags " " cxx_runtime_flags)
file(RELATIVE_PATH prefix_from_pkg_config "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_PREFIX}")
configure_file(cmake/twinfer.pc.in twinfer.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/twinfer.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

set(config_folder "${CMAKE_INSTALL_LIBDIR}/cmake/twinfer")
configure_package_config_file(cmake/twinfer-config.cmake.in twinfer-config.cmake
  INSTALL_DESTINATION "${config_folder}"
  PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR
  NO_CHECK_REQUIRED_COMPONENTS_MACRO NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(twinfer-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/twinfer-config.cmake"
              "${PROJECT_BINARY_DIR}/twinfer-config-version.cmake"
        DESTINATION "${config_folder}")
