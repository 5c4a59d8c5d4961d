name: CI

on:
  push:
    branches: [main]
  pull_request:
    types: [opened, edited, synchronize, reopened, labeled, unlabeled]
  merge_group:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.95 --profile default && rustup default 1.95
      - run: bash .ci/run

  # The tests of behaviour need a POSIX system, so Windows has the unit tests and a day's work.
  other-systems:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo test --locked
      - run: cargo build --locked && PATH="$PWD/target/debug:$PATH" bash .ci/day

  # Debian 12 has git 2.39, the oldest that is supported.
  oldest-git:
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    env:
      MSD_TEST_OLD_GIT: 1
    steps:
      - uses: actions/checkout@v5
      - run: cargo test --locked

  policy:
    if: github.event_name != 'push'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      # The judge is built from the base, so that a pull request cannot change it.
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
          path: .judge
      - uses: ./.judge
        with:
          accept-reopen: ${{ contains(github.event.pull_request.labels.*.name, 'reopen-accepted') }}
