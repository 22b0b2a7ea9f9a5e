# twinfer_precompile(TARGET [HEADER...]): parses the standard library, and each HEADER, once for all
# of a target's files, which halves their time. Only for GCC: Clang's copies hold the checkout's
# path, which ccache would carry to another.
function(twinfer_precompile target)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    target_precompile_headers(${target} PRIVATE <algorithm> <cmath> <functional> <map> <memory>
      <mutex> <optional> <span> <string> <vector> ${ARGN})
    target_compile_options(${target} PRIVATE -fpch-preprocess)
  endif()
endfunction()
