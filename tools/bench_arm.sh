#!/usr/bin/env bash
# Compiles the NEON kernels, and runs their inner loops through llvm-mca's models of Arm cores.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
cd "$TWINFER_ROOT"

setup_node_modules
# The scheduling models change between versions.
llvm=$(conda_environment "llvm-mca-$LLVM_VERSION" "llvm-tools=$LLVM_VERSION") ||
  fail "put micromamba on PATH, to install llvm-mca $LLVM_VERSION"
configure_preset aarch64
cmake --build build/aarch64 --target twinfer_neon twinfer_neon_dot twinfer_neon_i8mm >&2
node_modules/.bin/tsx tools/arm_model/main.ts "$llvm/bin" build/aarch64
