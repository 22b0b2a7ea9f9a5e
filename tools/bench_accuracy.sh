#!/usr/bin/env bash
# Builds twinfer, fetches the models and sets its quantizer beside onnxruntime's. Takes --help.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
cd "$TWINFER_ROOT"

bash tools/build.sh native >&2
bash tools/models/fetch.sh resnet18 resnet50 ppocr-rec minilm
venv=$(python_venv "$PWD/bench/accuracy/requirements.txt")
export ORT_DISABLE_TELEMETRY=1 HF_HUB_DISABLE_TELEMETRY=1 PYTHONPATH=$PWD/tools/models
exec "$venv/bin/python" -B bench/accuracy/main.py --cache "$TWINFER_CACHE" \
  --cli build/native/twinfer "$@"
