#!/usr/bin/env bash
# Writes the speed corpus's seeded and quantized models into the cache, and prints their folder.
set -euo pipefail
source "$(dirname "$0")/../setup.sh"
cd "$TWINFER_ROOT"

seeded=$TWINFER_CACHE/seeded-$(cksum <harness/graphs/seeded_corpus.py | cut -d ' ' -f 1)
if [[ ! -e $seeded/.complete ]]; then
  bash tools/models/fetch.sh resnet50
  announce "Writing the seeded models"
  venv=$(python_venv "$PWD/harness/graphs/requirements.txt")
  ORT_DISABLE_TELEMETRY=1 "$venv/bin/python" -B harness/graphs/seeded_corpus.py \
    "$TWINFER_CACHE/models" "$seeded"
  touch "$seeded/.complete"
fi >&2
echo "$seeded"
