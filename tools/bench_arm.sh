#!/usr/bin/env bash
# Builds twinfer for Arm, and estimates its speed without a board. --help lists the options.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
cd "$TWINFER_ROOT"

setup_node_modules
# The scheduling models change between versions.
llvm=$(conda_environment "llvm-mca-$LLVM_VERSION" "llvm-tools=$LLVM_VERSION") ||
  fail "put micromamba on PATH, to install llvm-mca $LLVM_VERSION"
# The native CLI chooses the shapes of a file's inputs.
[[ ${*,,} != *.onnx* ]] || bash tools/build.sh native >&2
[[ $* == *--help* ]] || bash tools/build.sh aarch64 >&2
ORT_DISABLE_TELEMETRY=1 PATH=$llvm/bin:$PATH exec node_modules/.bin/tsx bench/arm/main.ts "$@"
