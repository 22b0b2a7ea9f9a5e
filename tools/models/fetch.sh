#!/usr/bin/env bash
# Puts the trained models, real inputs and onnxruntime's outputs in $TWINFER_CACHE/models.
set -euo pipefail
source "$(dirname "$0")/../setup.sh"
cd "$TWINFER_ROOT/tools/models"

models=$TWINFER_CACHE/models
digest=$(cat ./*.py requirements.txt | cksum)
[[ -e $models/.complete && $(<"$models/.complete") == "$digest" ]] && exit

venv=$(python_venv "$PWD/requirements.txt")
announce "Fetching the trained models"
rm -f "$models/.complete"
export ORT_DISABLE_TELEMETRY=1 HF_HUB_DISABLE_TELEMETRY=1
"$venv/bin/python" -B prepare_models.py --downloads "$TWINFER_CACHE/downloads" "$models"
echo "$digest" >"$models/.complete"
