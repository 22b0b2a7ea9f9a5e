# Two ways to parse and instantiate headers less often, which is most of a build's time.

# twinfer_compile_together(TARGET): compiles a target's files a dozen at a time. No two of them may
# define the same name, even in unnamed namespaces.
function(twinfer_compile_together target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
  # GCC takes an included .cc for a header, in which an unnamed namespace would be a mistake.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()

# twinfer_precompile(TARGET): for files that do share names, parses the standard library once. Only
# for GCC: Clang's copy holds the checkout's path, which ccache would carry to another.
function(twinfer_precompile target)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    target_precompile_headers(${target} PRIVATE <algorithm> <cmath> <functional> <map> <memory>
      <mutex> <optional> <span> <string> <vector>)
    target_compile_options(${target} PRIVATE -fpch-preprocess)
  endif()
endfunction()
