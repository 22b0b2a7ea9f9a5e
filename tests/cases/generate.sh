#!/usr/bin/env bash
# Writes the small test cases to build/cases, unless they are up to date.
set -euo pipefail
source "$(dirname "$0")/../../tools/setup.sh"
cd "$TWINFER_ROOT"

cases=$TWINFER_ROOT/build/cases
digest=$(find harness/graphs tests/cases tests/engine -name '*.py' -o -name requirements.txt \
  -o -name onnx_exceptions.json | sort | xargs cat | cksum)
[[ -e $cases/.complete && $(<"$cases/.complete") == "$digest" ]] && exit

venv=$(python_venv "$PWD/harness/graphs/requirements.txt")
announce "Generating the test cases"
rm -rf "$cases"
ORT_DISABLE_TELEMETRY=1 PYTHONPATH=harness/graphs:tests \
  "$venv/bin/python" -B tests/cases/generate_cases.py "$cases"
echo "$digest" >"$cases/.complete"
