#!/usr/bin/env bash
# Usage: link_for_old_glibc.sh COMPILER ARGUMENT...
# Does what that GCC would to link a shared library, but binds it to the symbols of glibc 2.31, so
# that it loads on Debian 11 and Ubuntu 20.04. Zig knows each glibc's symbols, and is used as the
# linker alone: the code and the C++ library remain GCC's.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

compiler=$1
shift
machine=$("$compiler" -dumpmachine)
libraries=()
for library in libstdc++.a libgcc.a libgcc_s.so.1; do
  libraries+=("$("$compiler" -print-file-name="$library")")
done
"$(zig_program)" cc -target "${machine%%-*}-linux-gnu.2.31" -O2 -s "$@" \
  "$TWINFER_ROOT/targets/platform/posix/old_glibc.c" "${libraries[@]}" -lm
