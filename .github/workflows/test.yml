name: Test

on:
  push:
    branches: ["**"]
  pull_request:
  workflow_call:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true
      - if: runner.os == 'Windows'
        run: choco install make --no-progress

      - name: Tests, lint and packages
        if: runner.os == 'Linux'
        run: bash .ci/run
      # Off Linux, make leaves out the end-to-end tests, which need Xvfb and D-Bus.
      - name: Tests
        if: runner.os != 'Linux'
        run: make test
      # The app is built afterwards, so that the demo stays in the terminal and needs no click.
      - name: A trade through the built programs
        run: |
          make build
          bin/chainwhisper demo </dev/null
          make app
      - run: make vulnerabilities
