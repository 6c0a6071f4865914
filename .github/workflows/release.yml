# A tag such as v0.2.0 makes a draft release with a binary for each platform. Started by hand, it only builds them.
name: Release

on:
  push:
    tags: ["v[0-9]*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: stable

jobs:
  build:
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      matrix:
        # Each is built on its own kind of machine, so that it can be run before it is packed.
        include:
          - { name: linux-x86_64, os: ubuntu-24.04 }
          - { name: linux-aarch64, os: ubuntu-24.04-arm }
          - { name: macos-aarch64, os: macos-15 }
          - { name: macos-x86_64, os: macos-15-intel }
          - { name: windows-x86_64, os: windows-2025 }
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
      - name: Need no Visual C++ runtime
        if: runner.os == 'Windows'
        run: echo 'RUSTFLAGS=-C target-feature=+crt-static' >> "$GITHUB_ENV"
      - run: cargo build --locked --release
      - name: The tag names the binary's version
        if: github.ref_type == 'tag'
        run: diff <(target/release/ralph --version) <(echo "ralph ${GITHUB_REF_NAME#v}")
      - name: It needs no particular glibc
        if: runner.os == 'Linux'
        run: file target/release/ralph | grep 'static-pie linked'
      - name: It runs a loop
        run: target/release/ralph demo
      - name: Pack it
        env:
          FOLDER: ralph-${{ matrix.name }}
        run: |
          mkdir "$FOLDER" dist
          cp LICENSE README.md "$FOLDER"
          cp -R docs "$FOLDER"
          if [ "$RUNNER_OS" = Windows ]; then
            cp target/release/ralph.exe "$FOLDER"
            7z a "dist/$FOLDER.zip" "$FOLDER"
          else
            cp target/release/ralph "$FOLDER"
            tar -czf "dist/$FOLDER.tar.gz" "$FOLDER"
          fi
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: dist/*
          if-no-files-found: error

  draft:
    name: Draft the release
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: sha256sum ralph-* > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes ralph-* SHA256SUMS
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
