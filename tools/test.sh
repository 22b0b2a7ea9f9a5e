#!/usr/bin/env bash
# Usage: test.sh [--full]
# Builds every target and runs the tests.
# --full adds the sanitizers, trained models, browsers and bundlers.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
source "$(dirname "$0")/checks.sh"
cd "$TWINFER_ROOT"
PATH=$TWINFER_ROOT/node_modules/.bin:$PATH

case "$*" in
  "") full=false ;;
  --full) full=true ;;
  *) fail "usage: test.sh [--full]" ;;
esac

run_ctest() {
  ctest --test-dir "build/$1" --parallel "$(core_count)" --output-on-failure --no-tests=error \
    --timeout 900
}

targets=(native aarch64 wasm)
bash tools/build.sh --tests "${targets[@]}" python
require_packages pkg-config=pkgconf
bash tests/cases/generate.sh
if $full; then
  setup_chromium
  setup_firefox
  setup_javascriptcore
  bash tools/build.sh python-aarch64
  for tools in tools next; do npm_environment "$PWD/tests/hosts/$tools" >/dev/null; done
  bash tools/models/fetch.sh
  bash tools/models/recipes/fetch.sh
  bash tools/models/decoders/export.sh >/dev/null
  bash tests/drop_in/fetch.sh
  export TWINFER_FULL=1
fi

for target in "${targets[@]}"; do
  check "CTest on $target" run_ctest "$target"
done
check pytest bash tests/native/python/run.sh
check Vitest vitest run

if $full; then
  check "pytest on aarch64" bash tests/native/python/run_under_qemu.sh
  bash tools/build.sh --tests sanitize sanitize-threads
  check "CTest with AddressSanitizer and UBSan" run_ctest sanitize
  check "CTest with ThreadSanitizer" run_ctest sanitize-threads
  check "the CLI's tests with AddressSanitizer and UBSan" \
    env TWINFER_CLI="$PWD/build/sanitize/twinfer" vitest run tests/native/cli
fi

finish_checks
announce "All tests passed"
