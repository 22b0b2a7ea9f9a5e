#!/usr/bin/env bash
# Builds twinfer, fetches the models and measures. --help lists the measurements and options.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
cd "$TWINFER_ROOT"

setup_node_modules
# Or onnxruntime-node reports its use to its makers.
export ORT_DISABLE_TELEMETRY=1
exec node_modules/.bin/tsx bench/main.ts "$@"
