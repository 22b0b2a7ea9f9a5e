# One ccache for every checkout: paths are hashed relative to the checkout's root.

if(TWINFER_USE_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  find_program(TWINFER_CCACHE ccache)
  if(TWINFER_CCACHE)
    set(CMAKE_CXX_COMPILER_LAUNCHER
        env "CCACHE_DIR=${TWINFER_CACHE}/ccache" "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}"
        CCACHE_NOHASHDIR=1 CCACHE_SLOPPINESS=pch_defines,time_macros "${TWINFER_CCACHE}")
    set(CMAKE_C_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
  endif()
endif()
