#!/usr/bin/env bash
# Runs aarch64_checks.py on the aarch64 wheel in build/wheels, in Debian's Python for that CPU.
set -euo pipefail
source "$(dirname "$0")/../../../tools/setup.sh"
source "$TWINFER_ROOT/tools/wheels.sh"
cd "$TWINFER_ROOT/tests/native/python"

python=$(aarch64_python)
installed=$TWINFER_ROOT/build/installed_wheels/aarch64
rm -rf "$installed"
mapfile -t packages < <(grep -E '^(numpy|pytest)==' requirements.txt)
python3 -m pip install --quiet --disable-pip-version-check --root-user-action=ignore --no-compile \
  --target "$installed" --python-version 3.11 --only-binary=:all: \
  --platform=manylinux_2_{28,31}_aarch64 "${packages[@]}" "$TWINFER_ROOT"/build/wheels/twinfer-*_aarch64.whl
qemu-aarch64 -cpu cortex-a76 -L /usr/aarch64-linux-gnu -E "PYTHONPATH=$installed" \
  -E "LD_LIBRARY_PATH=$python/lib/aarch64-linux-gnu:$python/usr/lib/aarch64-linux-gnu" \
  "$python/usr/bin/python3.11" -B -m pytest --quiet -p no:cacheprovider aarch64_checks.py
