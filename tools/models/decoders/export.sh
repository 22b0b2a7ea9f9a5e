#!/usr/bin/env bash
# Writes small seeded language models into the cache, and prints the folder that holds them.
set -euo pipefail
source "$(dirname "$0")/../../setup.sh"
cd "$TWINFER_ROOT/tools/models/decoders"

digest=$(cat ./*.py requirements.txt | cksum)
corpus=$TWINFER_CACHE/decoders-${digest%% *}
if [[ ! -e $corpus/.complete ]]; then
  announce "Building small language models"
  bash python.sh write_corpus.py "$corpus" >&2
  touch "$corpus/.complete"
fi
echo "$corpus"
