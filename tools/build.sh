#!/usr/bin/env bash
# Usage: build.sh [--tests] [TARGET]...
#   wasm                        the npm package, in dist/
#   native, aarch64             the CLI in build/TARGET, and that CPU's addon in dist/
#   addon                       this machine's addon alone
#   python, python-aarch64      the wheels, in build/wheels
#   macos, windows              the library and the addon, cross-compiled, in build/TARGET
#   sanitize, sanitize-threads  the CLI
# The default is the first three. --tests adds googletest.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
source "$(dirname "$0")/wheels.sh"
cd "$TWINFER_ROOT"

with_tests=false
targets=()
for argument in "$@"; do
  if [[ $argument == --tests ]]; then with_tests=true; else targets+=("$argument"); fi
done
((${#targets[@]} > 0)) || targets=(native aarch64 wasm)

# Emscripten looks for tsc on PATH when it writes type declarations.
PATH=$TWINFER_ROOT/node_modules/.bin:$PATH

# build_preset PRESET GOAL...
build_preset() {
  local preset=$1
  shift
  if $with_tests; then set -- all; fi
  configure_preset "$preset"
  announce "Building $preset"
  cmake --build "build/$preset" --target "$@" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(core_count)}"
}

# Building wasm empties dist/, so that it never holds an addon of other sources. These go in last.
addons=()
this_machine() { node -p 'process.platform + "-" + process.arch'; }

for target in "${targets[@]}"; do
  case $target in
    wasm)
      build_preset wasm web/all
      tsx web/build.ts
      ;;
    native)
      build_preset native twinfer_cli twinfer_node
      addons+=("native:$(this_machine)")
      ;;
    aarch64)
      build_preset aarch64 twinfer_cli twinfer_node
      addons+=(aarch64:linux-arm64)
      ;;
    addon)
      build_preset addon twinfer_node
      addons+=("addon:$(this_machine)")
      ;;
    python) build_wheels ;;
    python-aarch64) build_aarch64_wheel ;;
    macos | windows) build_preset "$target" twinfer_node ;;
    *) build_preset "$target" twinfer_cli ;;
  esac
done

for addon in "${addons[@]}"; do
  # `install` replaces the file, where `cp` would change it under a Node that has it loaded.
  if [[ -d dist ]]; then install -m 644 "build/${addon%:*}/twinfer.node" "dist/twinfer-${addon#*:}.node"; fi
done
