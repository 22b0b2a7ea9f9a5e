#!/usr/bin/env bash
# Measures the memory plans of the speed corpus, the host manager's queue, and a decoder's steps.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
cd "$TWINFER_ROOT"

configure_preset native
cmake --build build/native --target twinfer_runtime_bench twinfer_decoder_bench >/dev/null
bash tools/models/fetch.sh
trained=$TWINFER_CACHE/models
seeded=$(bash tools/models/seeded.sh)

# Sets `inputs` to NAME=FILE for each .npy file in a folder.
list_inputs() {
  local file
  inputs=()
  for file in "$1"/*.npy; do inputs+=("$(basename "$file" .npy)=$file"); done
}

# measure WHAT FOLDER
measure() {
  list_inputs "$2/bench"
  printf '%-18s' "$(basename "$2")"
  build/native/twinfer_runtime_bench "$1" "$2/model.onnx" "${inputs[@]}"
}

for folder in "$seeded"/*/ "$trained"/{resnet18,resnet50,minilm,minilm-int8,ppocr-det,ppocr-rec,silero-v5}; do
  measure memory "$folder"
done
echo
printf '%-18s' digits
build/native/twinfer_runtime_bench latency examples/digits/digits.onnx image=examples/digits/digit.npy
echo
for folder in "$trained/silero-v5" "$seeded/mobilenet-v2" "$trained/minilm"; do
  measure throughput "$folder"
done
# Whisper has only 448 positions.
for decoder in distilgpt2:1000 whisper-decoder:400 smollm2-q4:1000; do
  folder=$trained/${decoder%:*}
  printf '\n%s\n' "${decoder%:*}"
  list_inputs "$folder/samples/small/inputs"
  build/native/twinfer_decoder_bench "${decoder#*:}" "$folder/model.onnx" "${inputs[@]}"
done
echo
setup_node_modules
node_modules/.bin/tsx bench/loading.ts build/native/twinfer
