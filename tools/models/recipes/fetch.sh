#!/usr/bin/env bash
# Puts what the tests of docs/recipes.md need, beside the trained models, in $TWINFER_CACHE/recipes.
set -euo pipefail
source "$(dirname "$0")/../../setup.sh"
cd "$TWINFER_ROOT/tools/models"

venv=$(python_venv "$PWD/requirements.txt")
export ORT_DISABLE_TELEMETRY=1
PYTHONPATH=$PWD "$venv/bin/python" -B recipes/write_recipe_files.py "$TWINFER_CACHE"
