#!/usr/bin/env bash
# Runs `optimum-cli export onnx` with these arguments.
set -euo pipefail
source "$(dirname "$0")/../setup.sh"

folder=$(pytorch_environment "$TWINFER_ROOT/tools/models/optimum-requirements.txt")
# Every file is given, so nothing that is not pinned may be downloaded.
HF_HUB_OFFLINE=1 "$folder/bin/optimum-cli" export onnx "$@"
