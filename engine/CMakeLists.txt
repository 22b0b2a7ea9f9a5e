# twinfer_layer(FOLDER [LINKS TARGET...]): one library for one folder's sources.
function(twinfer_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" LINKS)
  string(MAKE_C_IDENTIFIER "twinfer_${folder}" target)
  file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.cc")
  add_library(${target} STATIC ${sources})
  target_link_libraries(${target} PUBLIC ${layer_LINKS} PRIVATE twinfer_options)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  # GCC 12's vectoriser can fuse a multiply and an add despite -ffp-contract=off.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-tree-vectorize>)
  # Each family of operators has its own `Input` and `kOperators`.
  if(folder STREQUAL ops)
    twinfer_precompile(${target})
  else()
    twinfer_compile_together(${target})
  endif()
endfunction()

twinfer_layer(core)
twinfer_layer(graph LINKS twinfer_core)
twinfer_layer(ops LINKS twinfer_graph)
twinfer_layer(onnx LINKS twinfer_ops twinfer_onnx_proto)
twinfer_layer(passes LINKS twinfer_ops)
twinfer_layer(quant LINKS twinfer_passes)
twinfer_layer(memory LINKS twinfer_graph)
twinfer_layer(backends LINKS twinfer_ops twinfer_memory)
twinfer_layer(backends/reference LINKS twinfer_backends)
twinfer_layer(backends/cpu LINKS twinfer_backends twinfer_passes)
twinfer_layer(runtime LINKS twinfer_backends_cpu twinfer_backends_reference twinfer_onnx
  twinfer_quant)
twinfer_layer(api LINKS twinfer_runtime)

# Objects, which join the library `twinfer`: that is where Runtime's constructor is.
if(NOT EMSCRIPTEN)
  file(GLOB sources CONFIGURE_DEPENDS api/c/*.cc)
  add_library(twinfer_api_c OBJECT ${sources})
  target_link_libraries(twinfer_api_c PRIVATE twinfer_options)
endif()

# Wasm is built for size, but these loops feed the kernels.
if(EMSCRIPTEN)
  set_source_files_properties(
    backends/cpu/block_matmul_layer.cc backends/cpu/conv_rows.cc backends/cpu/gemm.cc
    backends/cpu/integer_gemm.cc backends/cpu/pool_layer.cc
    backends/cpu/winograd_conv_layer.cc core/strided_walk.cc
    quant/equalization.cc quant/statistics.cc quant/weight_rounding.cc
    PROPERTIES COMPILE_OPTIONS -O2)
endif()
