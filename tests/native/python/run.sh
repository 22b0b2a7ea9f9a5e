#!/usr/bin/env bash
# Usage: run.sh [PYTEST OPTION]...
# Tests the wheels in build/wheels. With TWINFER_FULL=1 it also runs libraries on them.
set -euo pipefail
source "$(dirname "$0")/../../../tools/setup.sh"
cd "$TWINFER_ROOT/tests/native/python"

# Apart, so that the tests can import twinfer beside the real onnxruntime.
venv=$(python_venv "$PWD/requirements.txt")
installed=$TWINFER_ROOT/build/installed_wheels
rm -rf "$installed"
for wheel in "$TWINFER_ROOT"/build/wheels/{twinfer-*_"$(uname -m)",onnxruntime-*}.whl; do
  name=${wheel##*/}
  "$venv/bin/pip" install --quiet --disable-pip-version-check --no-deps \
    --target "$installed/${name%%-*}" "$wheel"
done

if [[ ${TWINFER_FULL-} == 1 ]]; then
  # For OpenCV, which rapidocr imports.
  require_packages /usr/share/doc/libgl1=libgl1 /usr/share/doc/libglib2.0-0=libglib2.0-0
  TWINFER_LIBRARIES_PYTHON=$(python_venv "$PWD/libraries-requirements.txt")/bin/python
  TWINFER_TORCH_PYTHON=$(pytorch_environment "$PWD/silero-requirements.txt")/bin/python
  export TWINFER_LIBRARIES_PYTHON TWINFER_TORCH_PYTHON
  # The same packages as before, and those that train classical models.
  venv=$(python_venv "$PWD/classical-requirements.txt")
fi
PYTHONPATH=$installed/twinfer ORT_DISABLE_TELEMETRY=1 \
  "$venv/bin/python" -B -m pytest --quiet -p no:cacheprovider "$@"
