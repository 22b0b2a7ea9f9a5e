# twinfer_plugin(TARGET PATTERN): for a module that Node or Python loads, and whose entries have
# names of that pattern. It shares no other symbol, since the process may have its own protobuf.
function(twinfer_plugin target pattern)
  if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
    return()
  endif()
  set(exports "${CMAKE_CURRENT_BINARY_DIR}/${target}.map")
  file(CONFIGURE OUTPUT "${exports}" CONTENT "{ global: ${pattern}; local: *; };\n")
  # Unloading it, as Node does when a worker ends, would take the code from under other threads.
  target_link_options(${target} PRIVATE "LINKER:--version-script=${exports}" LINKER:-z,nodelete)
  if(TWINFER_OLD_GLIBC AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    set_target_properties(${target} PROPERTIES
      CXX_LINKER_LAUNCHER "bash;${PROJECT_SOURCE_DIR}/tools/link_for_old_glibc.sh")
  endif()
endfunction()
