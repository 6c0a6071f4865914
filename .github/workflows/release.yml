# A tag such as v0.2.0 puts the plugin with each platform's binary on the branch `marketplace`, and drafts a release
# with the archives and their checksums. Started by hand, it only builds the archives.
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
        run: file target/release/ralph | grep 'statically linked'
      - name: It runs loops
        run: |
          target/release/ralph demo
          target/release/ralph demo --vault
      - name: The launcher finds it on this platform
        env:
          PLATFORM: ${{ matrix.name }}
        run: |
          binary=target/release/ralph
          if [ "$RUNNER_OS" = Windows ]; then binary=$binary.exe; fi
          scripts/dist "$RUNNER_TEMP/marketplace" "$PLATFORM=$binary"
          "$RUNNER_TEMP/marketplace/bin/ralph" --version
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

  publish:
    name: Publish the plugin, and draft the release
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    concurrency: publish
    permissions:
      contents: write
    env:
      GH_REPO: ${{ github.repository }}
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          path: archives
          merge-multiple: true
      - run: gh auth setup-git
      - run: scripts/publish archives "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes archives/*
