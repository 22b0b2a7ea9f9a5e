#!/usr/bin/env bash
# Usage: run.sh [--threads N...]
# Builds the wheel, and races its tree ensembles against onnxruntime's.
set -euo pipefail
source "$(dirname "$0")/../../tools/setup.sh"
cd "$TWINFER_ROOT"

bash tools/build.sh python
venv=$(python_venv "$PWD/tests/native/python/classical-requirements.txt")
installed=$TWINFER_ROOT/build/raced_wheel
rm -rf "$installed"
"$venv/bin/pip" install --quiet --disable-pip-version-check --no-deps --target "$installed" \
  build/wheels/twinfer-*_"$(uname -m)".whl
PYTHONPATH=$installed ORT_DISABLE_TELEMETRY=1 "$venv/bin/python" -B bench/trees/race_trees.py "$@"
