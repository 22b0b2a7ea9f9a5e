# shellcheck shell=bash
# Source this after setup.sh, for functions that build wheels into build/wheels.

# Prints a folder that holds Debian's Python for arm64, with its headers.
aarch64_python() {
  local folder=$TWINFER_CACHE/python-3.11-arm64
  if [[ ! -e $folder/.complete ]]; then
    announce "Fetching Python for arm64"
    bash "$TWINFER_ROOT/tools/fetch_debian_package.sh" binary \
      "python3.11-minimal libpython3.11-minimal libpython3.11-stdlib libpython3.11-dev zlib1g libexpat1 libffi8 libssl3" \
      "$folder" arm64 >&2 || fail "cannot fetch Python for arm64"
    touch "$folder/.complete"
  fi
  echo "$folder"
}

pip_wheel() {
  python3 -m pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir build/wheels "$@"
}

# build_engine_wheel FOLDER CPU [DEFINITION]...: as `pip install` does, but for an old glibc, and with
# the compiler's cache, which has the engine from the CLI's build.
build_engine_wheel() {
  local folder=$1 cpu=$2
  shift 2
  set -- "$@" TWINFER_USE_CCACHE=ON TWINFER_WARNINGS_AS_ERRORS=ON TWINFER_OLD_GLIBC=ON CMAKE_STRIP=true
  announce "Building the wheel for $cpu"
  rm -f build/wheels/twinfer-*_"$cpu".whl
  CXX=${CXX:-c++} CC=${CC:-cc} _PYTHON_HOST_PLATFORM=manylinux_2_31_$cpu pip_wheel \
    --config-settings=build-dir="$PWD/build/$folder" "${@/#/--config-settings=cmake.define.}" .
}

build_wheels() {
  setup_python_toolchain
  build_engine_wheel wheel "$(uname -m)"
  rm -f build/wheels/onnxruntime-*.whl
  pip_wheel ./native/python/onnxruntime
}

build_aarch64_wheel() {
  local python
  setup_aarch64_toolchain
  python=$(aarch64_python)
  # pyconfig.h finds that of its CPU one folder up.
  ln -sfn ../aarch64-linux-gnu "$python/usr/include/python3.11/aarch64-linux-gnu"
  build_engine_wheel wheel-aarch64 aarch64 \
    CMAKE_TOOLCHAIN_FILE="$PWD/cmake/toolchains/aarch64.cmake" \
    TWINFER_PYTHON_HEADERS="$python/usr/include/python3.11" \
    TWINFER_PYTHON_SUFFIX=.cpython-311-aarch64-linux-gnu.so
}
