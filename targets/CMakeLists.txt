# twinfer_kernels(FOLDER [FLAG...]): compiles the kernels for one instruction set.
function(twinfer_kernels folder)
  cmake_path(GET folder FILENAME name)
  add_library(twinfer_${name} OBJECT ${folder}/kernels.cc)
  target_link_libraries(twinfer_${name} PRIVATE twinfer_options)
  target_compile_options(twinfer_${name} PRIVATE ${ARGN}
    # -O3 unrolls the loops over a tile, which keeps its sums in registers.
    $<$<NOT:$<BOOL:${TWINFER_SANITIZERS}>>:-O3>
    # The kernels are vectorised by hand, and GCC 12's vectoriser can fuse despite -ffp-contract=off.
    -fno-tree-vectorize
    # Makes a square root one instruction. It changes no result.
    -fno-math-errno)
endfunction()

# twinfer_library(NAME SOURCES FILE... KERNELS NAME...): the whole engine, for users to link.
function(twinfer_library name)
  cmake_parse_arguments(PARSE_ARGV 1 library "" "" "SOURCES;KERNELS")
  add_library(${name} STATIC ${library_SOURCES})
  foreach(set ${library_KERNELS})
    target_sources(${name} PRIVATE $<TARGET_OBJECTS:twinfer_${set}>)
  endforeach()
  target_link_libraries(${name} PUBLIC twinfer_api PRIVATE twinfer_options)
endfunction()

twinfer_kernels(emulated)
if(EMSCRIPTEN)
  twinfer_kernels(wasm/simd128)
  twinfer_kernels(wasm/relaxed_simd -mrelaxed-simd)
  twinfer_kernels(wasm/relaxed_dot -mrelaxed-simd)
  # Optimised in every build: an atomic operation that was not inlined could be linked to another
  # file's copy, which is not atomic.
  set_source_files_properties(platform/wasm/wasm_threads.cc PROPERTIES COMPILE_OPTIONS "-matomics;-O2")
  set(platform platform/wasm/wasm.cc platform/wasm/wasm_threads.cc)
  function(twinfer_simd128_library name is_lite)
    twinfer_library(${name} SOURCES ${platform} platform/wasm/simd128_choice.cc
      KERNELS simd128 emulated)
    target_compile_definitions(${name} PRIVATE TWINFER_IS_LITE=${is_lite})
  endfunction()
  twinfer_simd128_library(twinfer false)
  twinfer_simd128_library(twinfer_plain true)
  function(twinfer_relaxed_library name is_lite fused unfused)
    twinfer_library(${name} SOURCES ${platform} platform/wasm/relaxed_simd_choice.cc
      KERNELS simd128 relaxed_simd relaxed_dot emulated)
    target_compile_definitions(${name} PRIVATE
      TWINFER_IS_LITE=${is_lite} TWINFER_HAS_FUSED=${fused} TWINFER_HAS_UNFUSED=${unfused})
  endfunction()
  twinfer_relaxed_library(twinfer_relaxed false true true)
  twinfer_relaxed_library(twinfer_fused true true false)
  twinfer_relaxed_library(twinfer_unfused true false true)
  add_library(twinfer_lite OBJECT platform/wasm/without_rare_operators.cc
    platform/wasm/without_printf.cc)
  target_link_libraries(twinfer_lite PRIVATE twinfer_backends twinfer_options)
  return()
endif()

twinfer_kernels(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  twinfer_kernels(x86/avx2 -mavx2 -mfma -mf16c)
  twinfer_kernels(x86/avx_vnni -mavx2 -mavxvnni)
  set(with_avx512 -mavx512f -mavx512bw -mavx512vl $<$<BOOL:${TWINFER_COMPILER_IS_ZIG}>:-mevex512>)
  twinfer_kernels(x86/avx512 ${with_avx512} -mfma)
  twinfer_kernels(x86/avx512_vnni ${with_avx512} -mavx512vnni)
  set(tuned avx2 avx_vnni avx512 avx512_vnni)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  # `npm run bench:arm` shows what these do. They change no result.
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    set(scheduling
      # Reordering before registers are allocated spills sums, so it is left until afterwards.
      -fno-schedule-insns -fno-tree-ter -frename-registers -mtune=cortex-a76
      # A load of two vectors costs more than two loads of one, on Cortex-A55 and Neoverse V2.
      -fno-schedule-fusion -fno-peephole2)
    # Where the products fix their own order, this interleaves the vectors of other kernels.
    set(interleaving -fschedule-insns -fsched-pressure)
  endif()
  twinfer_kernels(arm/neon ${scheduling} ${interleaving})
  if(TWINFER_COMPILER_IS_ZIG)
    set(with_dot -mcpu=apple_m1)
    set(with_half -mcpu=apple_m1)
  else()
    set(with_dot -march=armv8.2-a+dotprod)
    set(with_half -march=armv8.2-a+fp16)
  endif()
  twinfer_kernels(arm/neon_dot ${with_dot} ${scheduling})
  twinfer_kernels(arm/neon_i8mm ${with_dot}+i8mm ${scheduling})
  twinfer_kernels(arm/neon_half ${with_half} ${scheduling})
  set(tuned neon neon_dot neon_i8mm neon_half)
else()
  message(FATAL_ERROR "twinfer runs on x86-64, aarch64 and WebAssembly, not ${CMAKE_SYSTEM_PROCESSOR}")
endif()
file(GLOB platform CONFIGURE_DEPENDS platform/native/*.cc)
twinfer_library(twinfer KERNELS portable emulated ${tuned}
  SOURCES ${platform} platform/$<IF:$<PLATFORM_ID:Windows>,windows,posix>/system.cc)
target_sources(twinfer PRIVATE $<TARGET_OBJECTS:twinfer_api_c>)
find_package(Threads REQUIRED)
target_link_libraries(twinfer PRIVATE Threads::Threads)
