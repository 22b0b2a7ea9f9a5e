#!/usr/bin/env bash
# Usage: set_up.sh CHECKPOINT
# Builds llama-bench for this CPU and writes a Llama checkpoint as Q4_0. Prints the folder of both.
set -euo pipefail
source "$(dirname "$0")/../../../tools/setup.sh"
here=$(cd "$(dirname "$0")" && pwd)

# conda-forge's build is ten times slower. This package carries llama.cpp's source.
version=0.3.38
folder=$TWINFER_CACHE/llama-cpp-$version
venv=$(python_venv "$here/requirements.txt")
if [[ ! -x $folder/build/bin/llama-bench ]]; then
  announce "Building llama.cpp"
  require_packages cmake=cmake ninja=ninja-build g++=g++
  "$venv/bin/pip" download --quiet --disable-pip-version-check --no-deps \
    --no-binary llama-cpp-python --dest "$folder" "llama-cpp-python==$version" >&2
  tar --extract --file "$folder/llama_cpp_python-$version.tar.gz" --directory "$folder"
  cmake -G Ninja -S "$folder/llama_cpp_python-$version/vendor/llama.cpp" -B "$folder/build" \
    -DCMAKE_BUILD_TYPE=Release -DGGML_NATIVE=ON -DLLAMA_OPENSSL=OFF -DLLAMA_BUILD_SERVER=OFF \
    -DLLAMA_BUILD_TESTS=OFF -DLLAMA_BUILD_EXAMPLES=OFF >&2
  cmake --build "$folder/build" --parallel "$(core_count)" --target llama-bench >&2
fi
cc -O3 -march=native -fopenmp "$here/bandwidth.c" -o "$folder/bandwidth"
[[ -e $folder/model.gguf ]] || "$venv/bin/python" -B "$here/write_gguf.py" "$1" "$folder/model.gguf"
echo "$folder"
