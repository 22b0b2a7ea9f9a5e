name: Test

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: '17 3 * * 0'
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    # Debian 12, whose compilers and packages the scripts expect.
    container:
      image: node:20-bookworm
      options: --init --shm-size=1g
    timeout-minutes: 180
    env:
      TWINFER_CACHE: /opt/twinfer-cache
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/cache@v4
        with:
          path: |
            /opt/twinfer-cache/ccache
            /opt/twinfer-cache/clang-tidy
          key: ${{ runner.arch }}-${{ github.sha }}
          restore-keys: ${{ runner.arch }}-
      - run: bash .ci/run
      - if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
        run: npm run test:full

  cross-compile:
    runs-on: ubuntu-24.04
    container: node:20-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: npm run build -- macos windows
