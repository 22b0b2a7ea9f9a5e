#!/usr/bin/env bash
# Usage: export.sh MODEL...
# Writes models of the wide corpus into the cache, and prints the folder that holds them.
set -euo pipefail
source "$(dirname "$0")/../../setup.sh"
cd "$TWINFER_ROOT/tools/models/wide"

corpus=$TWINFER_CACHE/wide
missing=()
for name in "$@"; do [[ -e $corpus/$name/.complete ]] || missing+=("$name"); done
if ((${#missing[@]} > 0)); then
  for name in "${missing[@]}"; do
    if [[ $name == piper || $name == kokoro ]]; then bash ../fetch.sh "$name"; fi
  done
  python=$(pytorch_environment "$PWD/requirements.txt")/bin/python
  # It only builds seeded detectors here, which needs few of its dependencies.
  "$python" -m pip install --quiet --no-compile --disable-pip-version-check \
    --root-user-action=ignore --no-deps ultralytics==8.4.190
  HF_HUB_OFFLINE=1 YOLO_OFFLINE=True YOLO_CONFIG_DIR=$corpus ORT_DISABLE_TELEMETRY=1 \
    "$python" -B export.py "$TWINFER_CACHE/models" "$corpus" "${missing[@]}"
fi >&2
echo "$corpus"
