name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          # zig links against the glibc that is named, whichever the runner has.
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu, flags: --zig --compatibility manylinux_2_28 }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, flags: --zig --compatibility manylinux_2_28 }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - name: Build the binary and its wheel
        run: pipx run --spec 'maturin[zig]>=1.9,<2' maturin build --release --out dist --target ${{ matrix.target }} ${{ matrix.flags }}
      - name: Try the wheel
        run: |
          pipx install dist/*.whl
          test "$(git-msd --version)" = "git-msd ${GITHUB_REF_NAME#v}"
          bash .ci/day
      - name: Pack the binary
        run: bash .ci/pack "target/${{ matrix.target }}/release/git-msd$SUFFIX" ${{ matrix.target }} dist
        env:
          SUFFIX: ${{ runner.os == 'Windows' && '.exe' || '' }}
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.target }}
          path: dist

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - run: |
          sha256sum -- *.tar.gz *.whl > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes -- *.tar.gz *.whl SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}

  # It needs a trusted publisher on PyPI, and the repository variable that says so.
  pypi:
    needs: publish
    if: vars.PUBLISH_TO_PYPI == 'true'
    runs-on: ubuntu-latest
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - run: mkdir dist && mv -- *.whl dist
      - uses: pypa/gh-action-pypi-publish@release/v1
