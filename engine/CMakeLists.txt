# twinfer_layer(FOLDER [FLAT] [LINKS TARGET...]): one library for the sources in and below a folder.
# FLAT leaves out its subfolders.
function(twinfer_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 layer FLAT "" LINKS)
  string(MAKE_C_IDENTIFIER "twinfer_${folder}" target)
  if(layer_FLAT)
    file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.cc")
  else()
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${folder}/*.cc")
  endif()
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
twinfer_layer(math LINKS twinfer_core)
twinfer_layer(graph LINKS twinfer_core)
twinfer_layer(ops LINKS twinfer_graph twinfer_math)
twinfer_layer(onnx LINKS twinfer_ops twinfer_onnx_proto)
twinfer_layer(passes LINKS twinfer_ops)
twinfer_layer(memory LINKS twinfer_graph)
twinfer_layer(backends FLAT LINKS twinfer_ops twinfer_memory)
twinfer_layer(backends/reference LINKS twinfer_backends)
twinfer_layer(backends/external LINKS twinfer_backends)
twinfer_layer(backends/cpu LINKS twinfer_backends twinfer_passes)
# A lite wasm module replaces these.
set_source_files_properties(backends/cpu/rare_layers.cc backends/cpu/passes/fuse_caches.cc
  backends/cpu/passes/lower_block_weights.cc core/rare_types.cc core/sequence.cc
  onnx/early_opsets.cc onnx/rare_readers.cc passes/rare_forms.cc
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
twinfer_layer(compile LINKS twinfer_backends twinfer_onnx twinfer_passes)
twinfer_layer(execute LINKS twinfer_compile)
twinfer_layer(serve LINKS twinfer_execute)
twinfer_layer(quantize LINKS twinfer_execute)
twinfer_layer(api FLAT LINKS twinfer_serve twinfer_quantize twinfer_backends_cpu
  twinfer_backends_reference twinfer_backends_external)
file(GLOB sources CONFIGURE_DEPENDS api/experimental/*.cc)
target_sources(twinfer_api PRIVATE ${sources})

# Objects, which join the library `twinfer`: that is where Runtime's constructor is.
if(NOT EMSCRIPTEN)
  file(GLOB sources CONFIGURE_DEPENDS api/c/*.cc)
  add_library(twinfer_api_c OBJECT ${sources})
  target_link_libraries(twinfer_api_c PRIVATE twinfer_options)
endif()

# Wasm is built for size, but these loops feed the kernels.
if(EMSCRIPTEN)
  set_source_files_properties(
    backends/cpu/conv/conv_rows.cc backends/cpu/conv/pool_layer.cc
    backends/cpu/conv/winograd_conv_layer.cc backends/cpu/gemm/gemm.cc
    backends/cpu/quantized/block_matmul_layer.cc backends/cpu/quantized/integer_gemm.cc
    core/strided_walk.cc quantize/choose/equalization.cc quantize/profile/statistics.cc
    quantize/rewrite/weight_rounding.cc ops/indexing.cc backends/cpu/conv/row_winograd_conv_layer.cc
    backends/cpu/elementwise/map_runner.cc backends/cpu/vision/grid_sample_layer.cc
    backends/cpu/signal/fourier_layer.cc backends/cpu/ml/forest_layer.cc
    quantize/rewrite/block_grid.cc quantize/rewrite/compensated_rounding.cc
    quantize/rewrite/quantized_weights.cc quantize/measure/output_error.cc
    PROPERTIES COMPILE_OPTIONS -O2)
endif()
