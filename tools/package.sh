#!/usr/bin/env bash
# Builds every package into build/packages: the npm tarball, the wheels and the CLI's archives.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
cd "$TWINFER_ROOT"

folder=build/packages
bash tools/build.sh native aarch64 wasm python python-aarch64
rm -rf "$folder"
mkdir -p "$folder"
npm pack --silent --ignore-scripts --pack-destination "$folder" >/dev/null
cp build/wheels/*.whl "$folder"
for target in native aarch64; do
  cpack --config "build/$target/CPackConfig.cmake" -B "$folder" >/dev/null
done
rm -r "$folder/_CPack_Packages"
ls -1 "$folder"/*
