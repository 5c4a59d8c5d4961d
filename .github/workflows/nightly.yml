name: Nightly

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  # The suite takes only a sample of these.
  in-full:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    env:
      MSD_TEST_RIVALS: all
      MSD_TEST_DAYS: 300
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: "cargo test --locked --test msd -- rivals:: model::"
