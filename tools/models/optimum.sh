#!/usr/bin/env bash
# Runs `optimum-cli export onnx` with these arguments. PyTorch comes from conda-forge, because on
# Linux its wheels bring gigabytes of CUDA.
set -euo pipefail
source "$(dirname "$0")/../setup.sh"

folder=$(conda_environment pytorch-2.8.0 python=3.11 pip pytorch-cpu=2.8.0 'torchvision=0.23.0=cpu*') ||
  fail "cannot install PyTorch, which exports DistilGPT-2 and DETR: put micromamba on PATH"
"$folder/bin/python" -m pip install --quiet --no-compile --disable-pip-version-check \
  --root-user-action=ignore \
  --requirement "$TWINFER_ROOT/tools/models/optimum-requirements.txt"
# Every file is given, so nothing that is not pinned may be downloaded.
HF_HUB_OFFLINE=1 "$folder/bin/optimum-cli" export onnx "$@"
