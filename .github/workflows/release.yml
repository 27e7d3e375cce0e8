name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  cli:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo build --release --locked --package usher
      - name: Try it in an empty folder
        working-directory: ${{ runner.temp }}
        run: |
          "$GITHUB_WORKSPACE/target/release/usher" init
          "$GITHUB_WORKSPACE/target/release/usher" run help
      - run: tar -czf "usher-$TARGET.tar.gz" -C target/release usher
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: usher-*.tar.gz

  functions:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: pip install cargo-lambda==1.9.2
      - name: Bundle the functions
        run: |
          for name in ingest route verify execute replay; do
            infra/bundle function "$name" "bundles/$name"
            zip --junk-paths "usher-$name.zip" "bundles/$name/bootstrap"
          done
      - uses: actions/upload-artifact@v4
        with:
          name: functions
          path: usher-*.zip

  publish:
    needs: [cli, functions]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum usher-* > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes usher-* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
