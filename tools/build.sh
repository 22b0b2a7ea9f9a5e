#!/usr/bin/env bash
# Usage: build.sh [--tests] [native|aarch64|wasm|python|sanitize|sanitize-threads]...
# Builds the CLI in build/TARGET, the npm package in dist/ for wasm, or the wheels in build/wheels
# for python. --tests adds googletest.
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

# As `pip install` does, but with the compiler's cache, which has the engine from the native build.
build_wheels() {
  announce "Building the wheels"
  setup_python_toolchain
  rm -rf build/wheels
  CXX=${CXX:-c++} CC=${CC:-cc} python3 -m pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir build/wheels \
    --config-settings=build-dir="$PWD/build/wheel" \
    --config-settings=cmake.define.{TWINFER_USE_CCACHE,TWINFER_WARNINGS_AS_ERRORS}=ON .
  python3 -m pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir build/wheels \
    ./native/python/onnxruntime
}

for preset in "${presets[@]}"; do
  if [[ $preset == python ]]; then
    build_wheels
    continue
  fi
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
