#!/usr/bin/env bash
# Usage: build.sh [--tests] [native|aarch64|wasm|sanitize|sanitize-threads]...
# Builds the CLI in build/TARGET or, for wasm, the npm package in dist/. --tests adds googletest.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
cd "$TWINFER_ROOT"

with_tests=false
presets=()
for argument in "$@"; do
  if [[ $argument == --tests ]]; then with_tests=true; else presets+=("$argument"); fi
done
((${#presets[@]} > 0)) || presets=(native aarch64 wasm)

# Emscripten looks for tsc on PATH when it writes type declarations.
PATH=$TWINFER_ROOT/node_modules/.bin:$PATH

for preset in "${presets[@]}"; do
  configure_preset "$preset"
  if $with_tests; then
    target=all
  elif [[ $preset == wasm ]]; then
    target=web/all
  else
    target=twinfer_cli
  fi
  announce "Building $preset"
  cmake --build "build/$preset" --target "$target" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(core_count)}"
  if [[ $preset == wasm ]]; then tsx web/build.ts; fi
done
