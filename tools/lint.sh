#!/usr/bin/env bash
# Usage: lint.sh [--fix] [PATH]...
# Checks the format, lint and types of the files under each PATH, or of the whole checkout.
# --fix formats them instead.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
source "$(dirname "$0")/checks.sh"

fix=false
if [[ ${1-} == --fix ]]; then
  fix=true
  shift
fi
paths=("$@")
((${#paths[@]} > 0)) || paths=("$TWINFER_ROOT")
for path in "${paths[@]}"; do
  [[ -e $path ]] || fail "no such file or folder: $path"
done
listed=$(git ls-files --full-name --cached --others --exclude-standard -- "${paths[@]}")
cd "$TWINFER_ROOT"
PATH=$TWINFER_ROOT/node_modules/.bin:$PATH

# select_files PATTERN [EXCEPT]: sets `files` to the listed files that match, and fails if there are none.
select_files() {
  local file
  files=()
  while read -r file; do
    if [[ -f $file && $file =~ $1 && ! $file =~ ${2-^$} ]]; then files+=("$file"); fi
  done <<<"$listed"
  ((${#files[@]} > 0))
}

lint_cpp() {
  local llvm preset builds=()
  llvm=$(llvm_tools)
  if $fix; then
    "$llvm/clang-format" -i "${files[@]}"
    return
  fi
  check clang-format "$llvm/clang-format" --dry-run --Werror "${files[@]}"

  # A header is checked through the files that include it, and a target's kernels by its own build.
  # None of these builds has the headers of Windows.
  select_files '\.cc$' '^targets/platform/windows/' || return 0
  for preset in native aarch64 wasm python; do
    configure_preset "$preset"
    cmake --build "build/$preset" --target twinfer_onnx_schema >/dev/null
    builds+=(--build "build/$preset")
  done
  check clang-tidy python3 tools/clang_tidy.py --clang-tidy "$llvm/clang-tidy" \
    --cache "$TWINFER_CACHE/clang-tidy" "${builds[@]}" "${files[@]}"
}

lint_web() {
  setup_node_modules
  if $fix; then
    prettier --log-level warn --write "${files[@]}"
    return
  fi
  check prettier prettier --log-level warn --check "${files[@]}"
  select_files '\.[cm]?[jt]s$' || return 0
  check eslint eslint --max-warnings 0 "${files[@]}"
  check tsc tsc --project tsconfig.source.json
}

lint_python() {
  local venv
  venv=$(python_venv "$TWINFER_ROOT/tools/lint-requirements.txt")
  if $fix; then
    "$venv/bin/ruff" check --quiet --fix-only --select I "${files[@]}"
    "$venv/bin/ruff" format --quiet "${files[@]}"
    return
  fi
  check "ruff format" "$venv/bin/ruff" format --quiet --diff "${files[@]}"
  check ruff "$venv/bin/ruff" check --quiet "${files[@]}"
  # Apart, since one of its packages has the name onnxruntime.
  if select_files '^native/python/.*\.pyi?$'; then
    check "mypy on the packages" "$venv/bin/mypy" --no-error-summary native/python/{twinfer,onnxruntime/onnxruntime}
  fi
  select_files '^(bench|examples|tools)/.*\.py$' || return 0
  check mypy "$venv/bin/mypy" --no-error-summary "${files[@]}"
}

lint_shell() {
  if $fix; then return; fi
  require_packages shellcheck=shellcheck
  check shellcheck shellcheck "${files[@]}"
}

if ! $fix; then check layers python3 tools/check_layers.py; fi
if select_files '\.sh$|^\.ci/run$'; then lint_shell; fi
if select_files '\.pyi?$'; then lint_python; fi
if select_files '\.([cm]?[jt]s|json|html|css)$'; then lint_web; fi
if select_files '\.(cc|h)$'; then lint_cpp; fi

finish_checks
