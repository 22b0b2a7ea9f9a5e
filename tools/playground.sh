#!/usr/bin/env bash
# Builds the npm package, and serves the playground. Any options are Vite's, such as --port.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
cd "$TWINFER_ROOT"

bash tools/build.sh wasm
exec node_modules/.bin/vite examples/playground "$@"
