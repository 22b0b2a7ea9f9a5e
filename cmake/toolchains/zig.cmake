# Cross-compiles with Zig's Clang, which brings each system's headers. `zig_target` names the system.

foreach(tool cc c++ ar ranlib dlltool)
  set(script "${CMAKE_BINARY_DIR}/zig-${tool}")
  if(tool MATCHES "^c")
    set(flags "-target ${zig_target} -g0")
  else()
    set(flags "")
  endif()
  file(CONFIGURE OUTPUT "${script}" CONTENT
    "#!/bin/sh\nexec '$ENV{TWINFER_ZIG}' ${tool} ${flags} \"$@\"\n" @ONLY)
  file(CHMOD "${script}" PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
endforeach()
set(CMAKE_C_COMPILER "${CMAKE_BINARY_DIR}/zig-cc")
set(CMAKE_CXX_COMPILER "${CMAKE_BINARY_DIR}/zig-c++")
set(CMAKE_AR "${CMAKE_BINARY_DIR}/zig-ar" CACHE FILEPATH "")
set(CMAKE_RANLIB "${CMAKE_BINARY_DIR}/zig-ranlib" CACHE FILEPATH "")
set(CMAKE_DLLTOOL "${CMAKE_BINARY_DIR}/zig-dlltool" CACHE FILEPATH "")
set(TWINFER_COMPILER_IS_ZIG ON)
