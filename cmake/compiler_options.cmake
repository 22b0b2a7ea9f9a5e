# Flags for everything in the build, dependencies included, and `twinfer_options` for our own code.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Release, Debug or RelWithDebInfo" FORCE)
endif()

if(MSVC)
  message(FATAL_ERROR "twinfer needs GCC or Clang. On Windows, use Clang for MinGW, such as MSYS2's "
                      "CLANG64: MinGW's GCC misaligns AVX's spills.")
endif()

# No -march: one binary runs on any CPU of its family, and chooses its kernels at start-up.
if(EMSCRIPTEN)
  set(CMAKE_CXX_FLAGS_RELEASE "-Oz -DNDEBUG")
  add_compile_options(-msimd128 -fwasm-exceptions)
  # conda-forge's Emscripten is paired with a newer binaryen than it expects.
  add_link_options(-msimd128 -fwasm-exceptions -Wno-version-check)
else()
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
  add_compile_options(-ffunction-sections -fdata-sections)
  add_link_options($<IF:$<PLATFORM_ID:Darwin>,LINKER:-dead_strip,LINKER:--gc-sections>)
endif()

if(TWINFER_SANITIZERS)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1")
  string(REPLACE " " "," sanitizers "${TWINFER_SANITIZERS}")
  add_compile_options(-fsanitize=${sanitizers} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${sanitizers})
endif()

# A warning that CI's compilers do not give should not stop a newcomer's build.
if(TWINFER_WARNINGS_AS_ERRORS
   AND (EMSCRIPTEN OR "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}" MATCHES "^GNU 12[.]"))
  set(warnings_are_errors ON)
endif()

add_library(twinfer_options INTERFACE)
target_compile_features(twinfer_options INTERFACE cxx_std_20)
target_include_directories(twinfer_options INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_compile_options(twinfer_options INTERFACE
  # Only a kernel's explicit multiply-add may fuse, or the bits would depend on the compiler.
  -ffp-contract=off
  # Or GCC would inline no function of position-independent code that another file can call.
  $<$<AND:$<CXX_COMPILER_ID:GNU>,$<BOOL:$<TARGET_PROPERTY:POSITION_INDEPENDENT_CODE>>>:-fno-semantic-interposition>
  -Wall -Wextra -Wshadow -Wnon-virtual-dtor -Woverloaded-virtual -Wimplicit-fallthrough -Wvla
  # Designated initializers leave members at their defaults on purpose.
  -Wno-missing-field-initializers
  # GCC 12 reports overlaps inside std::string that cannot happen (its bug 105329).
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-psabi>
  $<$<BOOL:${warnings_are_errors}>:-Werror>)
