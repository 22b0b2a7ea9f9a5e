#!/usr/bin/env bash
# Installs the libraries, and lays out their models in $TWINFER_CACHE/hub.
set -euo pipefail
source "$(dirname "$0")/../../tools/setup.sh"
cd "$TWINFER_ROOT"

npm_environment "$PWD/tests/drop_in/libraries" >/dev/null
venv=$(python_venv "$PWD/tools/models/requirements.txt")
export ORT_DISABLE_TELEMETRY=1 HF_HUB_DISABLE_TELEMETRY=1
PYTHONPATH=tools/models "$venv/bin/python" -B tests/drop_in/hub_folders.py "$TWINFER_CACHE"
