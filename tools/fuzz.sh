#!/usr/bin/env bash
# Usage: fuzz.sh model|prepared|profile|run|tensor_file [MINUTES] [LIBFUZZER_OPTION]...
# Fuzzes one reader. Its corpus, and any input that fails, stay in build/fuzz/NAME.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
cd "$TWINFER_ROOT"

name=${1-}
minutes=${2-15}
[[ -f tests/fuzz/${name}_fuzzer.cc ]] ||
  fail "usage: fuzz.sh model|prepared|profile|run|tensor_file [MINUTES] [LIBFUZZER_OPTION]..."
folder=build/fuzz/$name

# write_seeds FOLDER
write_seeds() {
  local file
  case $name in
    model | run | prepared)
      [[ $name != prepared ]] || bash tools/build.sh native
      while read -r file; do
        if [[ $name == prepared ]]; then
          build/native/twinfer prepare "$file/model.onnx" -o "$1/${file##*/}" &>/dev/null || true
        else
          cp "$file/model.onnx" "$1/${file##*/}"
        fi
      done < <(find build/cases/{single,onnx/node} -name model.onnx -size -16k -printf '%h\n')
      ;;
    profile) cp tests/engine/quantize/files/*.profile "$1" ;;
    tensor_file)
      cp tests/native/cli/files/{*.{npy,npz,pb,wav,png,jpg,jpeg},images/*,sounds/*} "$1"
      cp build/cases/onnx/node/test_cast_*/test_data_set_0/input_0.pb --backup=numbered "$1"
      echo '{"a": [[1, 2.5], [-3e2, true]], "b": 7}' >"$1/named.json"
      echo '[[0, 1], [2, 3]]' >"$1/matrix.json"
      ;;
  esac
}

configure_preset fuzz
cmake --build build/fuzz --target "${name}_fuzzer" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(core_count)}"
if [[ ! -d $folder/seeds ]]; then
  bash tests/cases/generate.sh
  mkdir -p "$folder"/{corpus,seeds.partial}
  write_seeds "$folder/seeds.partial"
  mv "$folder/seeds.partial" "$folder/seeds"
fi

ASAN_SYMBOLIZER_PATH=$(command -v llvm-symbolizer-19) UBSAN_OPTIONS=print_stacktrace=1 \
  "build/fuzz/tests/fuzz/${name}_fuzzer" "$folder/corpus" "$folder/seeds" \
  -artifact_prefix="$folder/" -max_total_time=$((minutes * 60)) -max_len=65536 -timeout=10 \
  -malloc_limit_mb=512 -rss_limit_mb=4096 -print_final_stats=1 "${@:3}"
