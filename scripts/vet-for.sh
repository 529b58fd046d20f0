#!/usr/bin/env bash
# Vets the code for another system. Packages that reach Fyne, even through a test, are left
# out, because it cannot be compiled without that system's C tools.
#
#   scripts/vet-for.sh darwin arm64
set -euo pipefail
export GOOS=$1 GOARCH=$2 CGO_ENABLED=0

go list -e -test -f '{{.ImportPath}} {{.Deps}}' ./... | awk '
	{ sub(/[._]test$/, "", $1); listed[$1] }
	/fyne\.io/ { graphical[$1] }
	END { for (name in listed) if (!(name in graphical)) print name }' | xargs go vet
