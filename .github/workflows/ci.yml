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

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    # .ci/run is written for Debian 12: its Chromium is no snap, and a test needs its old Mesa. Root needs no sudo.
    container:
      image: rust:1.95-bookworm
      # Tests look for processes that have ended, which something must reap.
      options: --init --shm-size=1g
    env:
      # Saves disk space, of which the runner has little.
      CARGO_INCREMENTAL: "0"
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
