# Builds a wheel and a binary for each platform, and runs the README's example on both.
# A tag such as v0.2.0 also gathers them in a draft release.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    name: ${{ matrix.target }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          # A Linux binary needs a glibc as new as its runner's, so these runners are old.
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    env:
      TARGET: ${{ matrix.target }}
      EXAMPLE: examples/problems/boxcar160.csv
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # The wheel uses the stable ABI, so the one built for the oldest Python serves them all.
      - uses: actions/setup-python@v6
        with:
          python-version: "3.10"

      - name: Build the binary
        run: |
          rustup toolchain install stable --profile minimal --no-self-update
          # A folder of its own, since the wheel's container writes target/ as root.
          cargo +stable install --locked --path . --root "$RUNNER_TEMP/binary" --target-dir "$RUNNER_TEMP/target"
      - name: Run the binary
        run: |
          "$RUNNER_TEMP/binary/bin/gibbous" sample "$EXAMPLE" --value b --position t --blur 0.05 --seed 1
      - name: Pack the binary
        run: |
          name="gibbous-$TARGET"
          mkdir dist "$name"
          cp "$RUNNER_TEMP"/binary/bin/gibbous* README.md LICENSE-APACHE LICENSE-MIT "$name"
          if [ "$RUNNER_OS" = Windows ]; then
            7z a "dist/$name.zip" "$name"
          else
            tar -czf "dist/$name.tar.gz" "$name"
          fi

      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          args: --release --locked --out dist
      - name: Run the wheel
        run: |
          python -m pip install dist/*.whl
          gibbous sample "$EXAMPLE" --value b --position t --blur 0.05 --seed 1 -o run
          python -c "import gibbous; fit = gibbous.load('run'); print(fit.summary()); assert fit.passed"

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - name: Draft the release
        working-directory: dist
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum gibbous-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "See CHANGELOG.md." ./*
