name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

jobs:
  bundle:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-22.04, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y xvfb $(grep -v '^#' packaging/debian-packages.txt)
      - run: pip install -c requirements.lock -e ".[dev]"
      - run: pyinstaller --noconfirm packaging/bundle.spec
      - run: pytest packaging -k the_bundle
      - run: mkdir release && tar -czf "release/inpaint-studio-$RUNNER_OS-$RUNNER_ARCH.tar.gz" -C dist inpaint-studio
      - if: runner.os == 'Linux'
        run: python -m build --outdir release
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.os }}
          path: release

  publish:
    if: github.ref_type == 'tag'
    needs: bundle
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --draft --repo "$GITHUB_REPOSITORY" ./*
        env:
          GH_TOKEN: ${{ github.token }}
