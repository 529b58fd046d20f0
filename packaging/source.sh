#!/usr/bin/env bash
# Archives the committed source with every module that it needs, as go-ethereum's LGPL asks of a release.
# shellcheck source=packaging/product.sh
source "$(dirname "$0")/product.sh"

name=chainwhisper-$VERSION-source
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git archive --prefix "$name/" HEAD | tar -x -C "$work"
go -C "$work/$name" mod vendor
mkdir -p "$DIST"
tar -czf "$DIST/$name.tar.gz" -C "$work" "$name"
