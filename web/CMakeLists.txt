# Links the embind code to each build of the engine. build.ts makes the npm package from the results.

# twinfer_add_module(FOLDER ENGINE EMBIND [OPTION...]): links FOLDER/twinfer.wasm and its glue.
function(twinfer_add_module folder engine embind)
  string(MAKE_C_IDENTIFIER "twinfer_${folder}_module" module)
  add_executable(${module} $<TARGET_OBJECTS:${embind}>)
  target_link_libraries(${module} PRIVATE ${engine} twinfer_options embind)
  # With one file name the modules get the same JavaScript glue, which then ships once.
  set_target_properties(${module} PROPERTIES
    OUTPUT_NAME twinfer SUFFIX .mjs RUNTIME_OUTPUT_DIRECTORY ${folder})
  target_link_options(${module} PRIVATE ${ARGN}
    --no-entry -sMODULARIZE -sEXPORT_ES6
    # The package compiles the module and reads files itself, so this glue serves Node too.
    -sENVIRONMENT=web -sINCOMING_MODULE_JS_API=instantiateWasm,wasmMemory -sFILESYSTEM=0
    # No eval, for pages with a content security policy.
    -sDYNAMIC_EXECUTION=0 -sEMBIND_AOT
    # The package makes the memory, which may be shared. A browser's TextDecoder refuses such.
    -sIMPORTED_MEMORY -sTEXTDECODER=0
    # A second round finds more. Functions with like names are alike, and so compress better side by
    # side; asking for the map keeps their names until then.
    # The lowest kilobyte is the stack's last, so folding offsets only makes an overflow trap sooner.
    --emit-symbol-map
    -sBINARYEN_EXTRA_PASSES=--low-memory-unused,--gufa,-Oz,--reorder-functions-by-name
    -sINITIAL_MEMORY=2MB -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB
    # With the stack lowest in memory, an overflow traps instead of overwriting data.
    -sSTACK_SIZE=1MB -Wl,--stack-first)
endfunction()

add_library(twinfer_embind OBJECT embind/inference.cc)
target_link_libraries(twinfer_embind PRIVATE twinfer_options)

set(threads -sEXPORTED_FUNCTIONS=_twinfer_add_helper,_twinfer_help,_twinfer_lose_helper)
twinfer_add_module(simd128 twinfer twinfer_embind ${threads})
twinfer_add_module(relaxed-simd twinfer_relaxed twinfer_embind ${threads})
twinfer_add_module(lite "twinfer_lite;twinfer_plain" twinfer_embind ${threads})
twinfer_add_module(lite-fused "twinfer_lite;twinfer_fused" twinfer_embind ${threads})
twinfer_add_module(lite-unfused "twinfer_lite;twinfer_unfused" twinfer_embind ${threads})

# Downloaded only by a call that needs it. It never fuses, so one module serves every runtime.
add_library(twinfer_quantizer_embind OBJECT embind/quantizer.cc)
target_link_libraries(twinfer_quantizer_embind PRIVATE twinfer_options)
twinfer_add_module(quantizer twinfer twinfer_quantizer_embind)

# Photos, boxes and the like, for twinfer/experimental. It holds no engine.
add_library(twinfer_media_embind OBJECT embind/media.cc)
target_link_libraries(twinfer_media_embind PRIVATE twinfer_options)
twinfer_add_module(media twinfer_media twinfer_media_embind)
