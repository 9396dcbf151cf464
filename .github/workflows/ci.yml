name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    container:
      image: rust:1.100-bookworm
      # The runner's tests make namespaces.
      options: --privileged
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 26
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: rustup component add clippy rustfmt && git config --global --add safe.directory "$PWD"
      - run: .ci/run
  release:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: ci
    # The binary needs this system's glibc or a later one.
    runs-on: ubuntu-22.04
    timeout-minutes: 40
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.100
      - run: scripts/release-archive
      - run: gh release create "$GITHUB_REF_NAME" target/dist/*.tar.gz* --notes-file CHANGELOG.md
        env:
          GH_TOKEN: ${{ github.token }}
