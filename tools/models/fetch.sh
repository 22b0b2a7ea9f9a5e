#!/usr/bin/env bash
# Usage: fetch.sh [MODEL...]
# Puts trained models, real inputs and onnxruntime's outputs in $TWINFER_CACHE/models.
set -euo pipefail
source "$(dirname "$0")/../setup.sh"
cd "$TWINFER_ROOT/tools/models"

venv=$(python_venv "$PWD/requirements.txt")
export ORT_DISABLE_TELEMETRY=1 HF_HUB_DISABLE_TELEMETRY=1
"$venv/bin/python" -B prepare_models.py --cache "$TWINFER_CACHE" "$@"
