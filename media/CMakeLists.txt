# From photos and recordings to tensors, and from tensors to boxes, pictures, text and sound. The
# CLI links it, and the playground loads it as a wasm module of its own.
twinfer_find_sources(TWINFER_STB_DIR
  PROBE stb_image_resize.h
  DEBIAN_PACKAGE libstb-dev DEBIAN_FOLDER /usr/include/stb
  REPOSITORY https://github.com/nothings/stb TAG 8b5f1f37b5b75829fc72d38e7b5d4bcbf8a26d55
  REPOSITORY_FOLDER .)

# Pixels and samples must have the same bits on every target.
set(same_bits -O2 -ffp-contract=off -fno-tree-vectorize)

add_library(twinfer_stb STATIC stb.c)
target_include_directories(twinfer_stb SYSTEM PUBLIC "${TWINFER_STB_DIR}")
target_compile_options(twinfer_stb PRIVATE ${same_bits})

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(twinfer_media STATIC ${sources})
target_link_libraries(twinfer_media PUBLIC twinfer_core PRIVATE twinfer_options twinfer_stb)
target_compile_options(twinfer_media PRIVATE ${same_bits})
twinfer_compile_together(twinfer_media)
