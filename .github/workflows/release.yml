# Pushing the tag vX.Y.Z publishes a release. Only the two jobs in the "signing" environment see
# a secret, and they neither compile nor run our programs. docs/install.md lists the secrets.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  version:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: The tag names the version in runtime/version, and the changelog has it
        run: |
          source packaging/product.sh
          test "$GITHUB_REF_NAME" = "v$VERSION"
          grep -qx "## $VERSION" CHANGELOG.md

  test:
    needs: version
    uses: ./.github/workflows/test.yml

  build:
    needs: version
    strategy:
      matrix:
        include:
          # The oldest runner sets the oldest C library that the app needs.
          - {system: linux, os: ubuntu-22.04}
          - {system: macos, os: macos-15}
          - {system: windows, os: windows-2025}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    env:
      SYSTEM: ${{ matrix.system }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true
          cache: false
      # An artifact loses file modes, so the tree travels as an archive.
      - run: |
          RELEASE=1 bash packaging/build.sh "$SYSTEM"
          tar -cf "dist/stage-$SYSTEM.tar" -C dist stage
      - if: matrix.system == 'linux'
        run: bash packaging/source.sh
      - uses: anchore/sbom-action@v0
        with:
          path: dist/stage
          format: spdx-json
          output-file: dist/chainwhisper-${{ github.ref_name }}-${{ matrix.system }}.spdx.json
          upload-artifact: false
          upload-release-assets: false
      - uses: actions/upload-artifact@v4
        with:
          name: built-${{ matrix.system }}
          path: |
            dist/stage-*.tar
            dist/chainwhisper-*
          if-no-files-found: error

  sign-macos:
    needs: [test, build]
    runs-on: macos-15
    environment: signing
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          name: built-macos
          path: dist
      - name: Sign and notarise
        env:
          CERTIFICATE: ${{ secrets.MACOS_CERTIFICATE }}
          CERTIFICATE_PASSWORD: ${{ secrets.MACOS_CERTIFICATE_PASSWORD }}
          API_KEY: ${{ secrets.APPLE_API_KEY }}
          APPLE_API_KEY_ID: ${{ secrets.APPLE_API_KEY_ID }}
          APPLE_API_ISSUER: ${{ secrets.APPLE_API_ISSUER }}
          MACOS_IDENTITY: ${{ vars.MACOS_IDENTITY }}
        run: |
          tar -xf dist/stage-macos.tar -C dist
          secrets=$(mktemp -d)
          keychain=$secrets/signing.keychain-db
          password=$(openssl rand -hex 16)
          trap 'security delete-keychain "$keychain"; rm -rf "$secrets"' EXIT
          base64 --decode <<<"$CERTIFICATE" >"$secrets/certificate.p12"
          printf %s "$API_KEY" >"$secrets/key.p8"
          security create-keychain -p "$password" "$keychain"
          security set-keychain-settings -lut 7200 "$keychain"
          security unlock-keychain -p "$password" "$keychain"
          security import "$secrets/certificate.p12" -P "$CERTIFICATE_PASSWORD" -T /usr/bin/codesign -k "$keychain"
          security set-key-partition-list -S apple-tool:,apple: -s -k "$password" "$keychain" >/dev/null
          security list-keychains -d user -s "$keychain"
          RELEASE=1 APPLE_API_KEY_FILE=$secrets/key.p8 bash packaging/sign.sh macos
      - uses: actions/upload-artifact@v4
        with:
          name: built-dmg
          path: dist/*.dmg
          if-no-files-found: error

  # Last, so that the signed checksums cover every file of the release.
  sign:
    needs: sign-macos
    runs-on: ubuntu-24.04
    environment: signing
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          cache: false
      - uses: actions/download-artifact@v5
        with:
          pattern: built-*
          merge-multiple: true
          path: dist
      - run: |
          bash scripts/need.sh gpg nsis
          tar -xf dist/stage-linux.tar -C dist
          tar -xf dist/stage-windows.tar -C dist
      - name: Sign
        env:
          GPG_KEY: ${{ secrets.GPG_KEY }}
          GPG_PASSPHRASE: ${{ secrets.GPG_PASSPHRASE }}
          CERTIFICATE: ${{ secrets.WINDOWS_CERTIFICATE }}
          WINDOWS_CERTIFICATE_PASSWORD: ${{ secrets.WINDOWS_CERTIFICATE_PASSWORD }}
          WINDOWS_TIMESTAMP_URL: ${{ vars.WINDOWS_TIMESTAMP_URL }}
        run: |
          secrets=$(mktemp -d)
          trap 'rm -rf "$secrets"' EXIT
          printf %s "$GPG_KEY" >"$secrets/key.asc"
          base64 --decode <<<"$CERTIFICATE" >"$secrets/certificate.p12"
          RELEASE=1 GPG_KEY_FILE=$secrets/key.asc WINDOWS_CERTIFICATE_FILE=$secrets/certificate.p12 bash packaging/sign.sh linux windows
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: |
            dist/chainwhisper*
            dist/SHA256SUMS*
            dist/signing-key.asc
          if-no-files-found: error

  publish:
    needs: sign
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      id-token: write
      attestations: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          name: release
          path: dist
      - uses: actions/attest-build-provenance@v3
        with:
          subject-checksums: dist/SHA256SUMS
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          awk -v heading="## ${GITHUB_REF_NAME#v}" '/^## / { inside = $0 == heading; next } inside' CHANGELOG.md >notes.md
          gh release create "$GITHUB_REF_NAME" --verify-tag --title "ChainWhisper Desktop ${GITHUB_REF_NAME#v}" --notes-file notes.md dist/*
