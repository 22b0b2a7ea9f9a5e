#!/usr/bin/env bash
# Usage: check_kernel_objects.sh NM BUILD_FOLDER
# Each file of an instruction set must export its kernel tables and nothing else. The linker could
# pick any other shared symbol, such as an inline function, for code that runs on an older CPU.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
nm=$1 folder=$2
cd "$folder"

objects=$(sed -nE '\|/targets/platform/|d; s|.* -o ([^ ]+) -c .*/targets/[a-z0-9_/]+\.cc.*|\1|p' \
  compile_commands.json)
[[ -n $objects ]] || fail "$folder compiles no file of an instruction set"

for object in $objects; do
  exported=$("$nm" --demangle --defined-only --extern-only "$object")
  # D or R is data. Weak symbols are V or W, and functions are T.
  if grep -qvE '^[0-9a-f]+ [DR] twinfer::engine::k\w+$' <<<"$exported"; then
    fail "$folder/$object must export only tables, but exports:"$'\n'"$exported"
  fi
  [[ $("$nm" "$object") != *_GLOBAL__sub_I* ]] ||
    fail "$folder/$object has a static constructor, which would run on every CPU"
done
