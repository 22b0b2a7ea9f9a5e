# Links the bindings to each build of the engine. build.ts makes the npm package from the results.

add_library(twinfer_bindings OBJECT bindings.cc)
target_link_libraries(twinfer_bindings PRIVATE twinfer_options)

function(twinfer_add_module name engine)
  add_executable(${engine}_module $<TARGET_OBJECTS:twinfer_bindings>)
  target_link_libraries(${engine}_module PRIVATE ${engine} twinfer_options embind)
  # With one file name the modules get the same JavaScript glue, which then ships once.
  set_target_properties(${engine}_module PROPERTIES
    OUTPUT_NAME twinfer SUFFIX .mjs RUNTIME_OUTPUT_DIRECTORY ${name})
  target_link_options(${engine}_module PRIVATE
    --no-entry -sMODULARIZE -sEXPORT_ES6
    # The package compiles the module and reads files itself, so this glue serves Node too.
    -sENVIRONMENT=web -sINCOMING_MODULE_JS_API=instantiateWasm -sFILESYSTEM=0
    # No eval, for pages with a content security policy.
    -sDYNAMIC_EXECUTION=0 -sEMBIND_AOT
    -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB
    # With the stack lowest in memory, an overflow traps instead of overwriting data.
    -sSTACK_SIZE=1MB -Wl,--stack-first)
endfunction()

twinfer_add_module(simd128 twinfer)
twinfer_add_module(relaxed-simd twinfer_relaxed)
