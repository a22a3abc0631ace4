name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    # The packages' tests need Debian and root, and make namespaces.
    container:
      image: rust:1.95-bookworm
      options: --privileged
    steps:
      - uses: actions/checkout@v4
        with:
          # scripts/setup --full builds the previous release from history.
          fetch-depth: 0
      - uses: mamba-org/setup-micromamba@v2
      - run: |
          git config --global --add safe.directory "$PWD"
          rustup component add clippy rustfmt
      - name: Check that the tag names the version
        run: cargo pkgid --locked refit | grep -x ".*[#@]${GITHUB_REF_NAME#v}"
      - name: Test the packages
        run: |
          scripts/setup --full
          # An overlay cannot keep its changes on the container's own overlay.
          mount -t tmpfs tmpfs /tmp
          cargo test --workspace --locked --test integration -- --ignored --test-threads 1 installing::packages:: arm64
      - name: Pack the build that was tested
        run: |
          CARGO_TARGET_DIR=$PWD/target/tmp/installing scripts/package dist
          cd dist
          sha256sum refit* >SHA256SUMS
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: dist
          if-no-files-found: error

  # Apart from the build, so that no dependency's code runs with the right to write.
  attach:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    env:
      GH_REPO: ${{ github.repository }}
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: packages
          path: dist
      - run: |
          gh release view "$GITHUB_REF_NAME" || gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes
          gh release upload "$GITHUB_REF_NAME" dist/* --clobber
