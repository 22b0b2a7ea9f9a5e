#!/usr/bin/env bash
# Builds the CLI and the npm package, then runs the digits example in both.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
cd "$TWINFER_ROOT"

bash tools/build.sh native wasm
node_modules/.bin/tsx tools/start.ts
