name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

env:
  # Saves disk space, of which the runners have little.
  CARGO_INCREMENTAL: "0"

jobs:
  # All lints and tests, on Linux.
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    # .ci/run is written for Debian 12: its Chromium is no snap, and a test needs its old Mesa. Root needs no sudo.
    container:
      image: rust:1.95-bookworm
      # Tests look for processes that have ended, which something must reap.
      options: --init --shm-size=1g
    steps:
      - uses: actions/checkout@v5
        with:
          # scripts/test-packages has cargo fetch from this clone.
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: "20"
      - uses: mamba-org/setup-micromamba@v2
      - name: Prepare the container
        run: |
          git config --global --add safe.directory '*'
          rustup component add clippy rustfmt
          apt-get update -qq
          apt-get install -qq -y --no-install-recommends python3-venv
      - run: .ci/run

  # The Rust tests on the other two systems. Many of them use `double`, which Metal and DirectX lack, so they run on the
  # same software Vulkan driver as on Linux. The job `packages` tries the systems' own drivers.
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    env:
      WGPU_BACKEND: vulkan
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup default 1.95
      - name: Download the software driver
        run: micromamba create --yes --prefix "$RUNNER_TEMP/vulkan" --override-channels --channel conda-forge mesa-lavapipe libvulkan-loader
      - name: Offer it on macOS
        if: runner.os == 'macOS'
        # Cargo has its tests look for libraries in ~/lib.
        run: |
          mkdir -p ~/lib
          ln -s "$RUNNER_TEMP/vulkan/lib/libvulkan.1.dylib" ~/lib/libvulkan.dylib
          echo VK_DRIVER_FILES="$(ls "$RUNNER_TEMP"/vulkan/share/vulkan/icd.d/lvp_icd*.json)" >>"$GITHUB_ENV"
      - name: Offer it on Windows
        if: runner.os == 'Windows'
        shell: pwsh
        # The loader ignores VK_DRIVER_FILES for an administrator, which the runner is.
        run: |
          $library = "$env:RUNNER_TEMP\vulkan\Library"
          Add-Content $env:GITHUB_PATH "$library\bin"
          reg add HKLM\SOFTWARE\Khronos\Vulkan\Drivers /f /t REG_DWORD /d 0 /v "$library\share\vulkan\icd.d\lvp_icd.x86_64.json"
      - name: Test
        # The tests of other editors would fail here for want of those editors.
        run: |
          scripts/test --no-fail-fast -- --skip emacs:: --skip grammar:: --skip helix:: --skip neovim::
        env:
          # The usual folder has a second name on both systems, and tests compare paths.
          TMP: ${{ runner.temp }}
          TMPDIR: ${{ runner.temp }}

  # Builds the optimised binary, the extension and the wheel, keeps them, and then tries them.
  packages:
    strategy:
      fail-fast: false
      matrix:
        include:
          # What is built here runs on systems with this C library or a newer one.
          - { os: ubuntu-22.04, platform: linux-x64, binary: cgis, rustflags: "" }
          - { os: macos-15, platform: darwin-arm64, binary: cgis, rustflags: "" }
          # With this flag, users need not install Microsoft's C runtime.
          - { os: windows-2025, platform: win32-x64, binary: cgis.exe, rustflags: "-C target-feature=+crt-static" }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    env:
      BINARY: ${{ matrix.binary }}
      PLATFORM: ${{ matrix.platform }}
      RUSTFLAGS: ${{ matrix.rustflags }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: "20"
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
        # scripts/with-vulkan installs the software driver with it.
        if: runner.os == 'Linux'
      - run: rustup default 1.95
      - name: Build the extension, and the binary in it
        working-directory: editors/vscode
        run: |
          mkdir ../../dist
          npm ci
          CGIS_VSIX=../../dist/cgis-$PLATFORM.vsix npm run package
      - name: Pack the binary
        # An artifact would not keep it executable.
        run: tar -czf "dist/cgis-$PLATFORM.tar.gz" LICENSE -C target/release "$BINARY"
      - name: Build the wheel
        run: |
          python -m pip install 'maturin>=1.12,<2'
          maturin build --release --strip --out dist
      - uses: actions/upload-artifact@v4
        with:
          name: cgis-${{ matrix.platform }}
          path: dist
          if-no-files-found: error
      - name: Run a program from a lens
        run: node editors/vscode/scripts/press-lens.mjs "target/release/$BINARY" examples/dot.cgis
      - name: Test the examples on both back ends
        # That is Metal on macOS and DirectX on Windows, which refuse the two examples with `double`s.
        run: |
          shopt -s extglob
          scripts/with-vulkan "target/release/$BINARY" test --backend all examples/!(cg|multigrid).cgis
      - name: Test the wheel
        run: scripts/test-python --from dist/*.whl
