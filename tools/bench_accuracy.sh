#!/usr/bin/env bash
# Builds twinfer, fetches the models, quantizes them and runs them in both engines. Takes --help.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
cd "$TWINFER_ROOT"

bash tools/build.sh native >&2
bash tools/models/fetch.sh resnet18 resnet50 ppocr-det ppocr-rec minilm distilgpt2
venv=$(python_venv "$PWD/bench/accuracy/requirements.txt")
export ORT_DISABLE_TELEMETRY=1 HF_HUB_DISABLE_TELEMETRY=1 PYTHONPATH=$PWD/tools/models
exec "$venv/bin/python" -B bench/accuracy/main.py --cache "$TWINFER_CACHE" \
  --cli build/native/twinfer "$@"
