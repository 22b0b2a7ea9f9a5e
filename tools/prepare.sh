#!/usr/bin/env bash
# What npm runs to install the package from git: builds it, with the addon for this machine.
set -euo pipefail
cd "$(dirname "$0")/.."

[[ -d dist ]] && exit
bash tools/build.sh wasm
bash tools/build.sh addon || echo "twinfer: cannot build the addon, so Node will run WebAssembly" >&2
