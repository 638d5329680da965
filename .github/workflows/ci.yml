name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 50
    # The tests need Debian's packages, and the right to make network namespaces and to mount a small disk.
    container:
      image: debian:bookworm
      options: --privileged --init
    steps:
      - run: apt-get update && apt-get install -y ca-certificates git python3-venv
      - uses: actions/checkout@v4
        with:
          # The version comes from tags, and some tests run the previous release from the history.
          fetch-depth: 0
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      # Salt 3006 and 3007 need a Python that Debian does not have.
      - uses: actions/setup-python@v5
        with:
          python-version: '3.10'
      - run: .ci/run
