#!/usr/bin/env bash
# Runs Python, with these arguments, where it has PyTorch and onnxruntime's builder of decoders.
set -euo pipefail
source "$(dirname "$0")/../../setup.sh"

# The builder needs a newer transformers than Optimum allows, so it has a layer of its own.
requirements=$TWINFER_ROOT/tools/models/decoders/requirements.txt
digest=$(cksum <"$requirements")
venv=$TWINFER_CACHE/venvs/decoders-${digest%% *}
if [[ ! -e $venv/.complete ]]; then
  announce "Installing onnxruntime's builder of decoders"
  "$(pytorch_environment /dev/null)/bin/python" -m venv --clear --system-site-packages "$venv"
  "$venv/bin/pip" install --quiet --no-compile --disable-pip-version-check --no-warn-conflicts \
    --requirement "$requirements" >&2
  touch "$venv/.complete"
fi
TQDM_DISABLE=1 HF_HUB_OFFLINE=1 ORT_DISABLE_TELEMETRY=1 exec "$venv/bin/python" -B "$@"
