#!/usr/bin/env bash
# Writes the small test cases to build/cases, unless they are up to date.
set -euo pipefail
source "$(dirname "$0")/../../tools/setup.sh"
cd "$TWINFER_ROOT/tests/cases"

cases=$TWINFER_ROOT/build/cases
digest=$(cat ./*.py families/*.py requirements.txt onnx_exceptions.json | cksum)
[[ -e $cases/.complete && $(<"$cases/.complete") == "$digest" ]] && exit

venv=$(python_venv "$PWD/requirements.txt")
announce "Generating the test cases"
rm -rf "$cases"
ORT_DISABLE_TELEMETRY=1 "$venv/bin/python" -B generate_cases.py "$cases"
echo "$digest" >"$cases/.complete"
