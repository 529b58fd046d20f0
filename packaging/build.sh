#!/usr/bin/env bash
# Compiles the programs and gathers what ships with them in dist/stage. It uses no signing identity.
#
#   packaging/build.sh linux windows
# shellcheck source=packaging/product.sh
source "$(dirname "$0")/product.sh"

WINRES=github.com/tc-hib/go-winres@v0.3.3

# A development build keeps the default compile flags, and so shares the build cache.
trim=-trimpath=false
if release; then
	trim=-trimpath
fi

# compile FOLDER [LINKER FLAGS OF THE APP] builds for the system that the environment names.
compile() {
	mkdir -p "$1"
	CGO_ENABLED=0 go build "$trim" -ldflags '-s -w' -o "$1/" ./cmd/chainwhisper ./cmd/chainwhisper-mcp ./cmd/chainwhisper-coti-signer
	CGO_ENABLED=1 go build "$trim" -ldflags "-s -w ${2:-}" -o "$1/" ./cmd/chainwhisper-app
}

build_linux() {
	need gui
	compile "$1/bin"
	add_shared_files "$1"
}

build_windows() {
	local compiler=gcc program
	if [[ $(go env GOOS) != windows ]]; then
		need windows
		compiler=x86_64-w64-mingw32-gcc
	fi
	GOOS=windows GOARCH=amd64 CC=$compiler compile "$1" -H=windowsgui
	cp icons/app.ico "$1/app.ico"
	for program in "${PROGRAMS[@]}"; do
		fill packaging/windows/resources.json | sed "s/@PROGRAM@/$program/g" >"$1/resources.json"
		go run "$WINRES" patch --no-backup --in "$1/resources.json" "$1/$program.exe"
	done
	rm "$1/resources.json"
	add_documents windows "$1"
}

build_macos() {
	need gui
	export MACOSX_DEPLOYMENT_TARGET=12.0
	GOARCH=arm64 compile "$1/arm64"
	GOARCH=amd64 compile "$1/amd64"
	bash packaging/macos/bundle.sh "$1"
	rm -r "$1/arm64" "$1/amd64"
}

for system; do
	[[ $system =~ ^(linux|windows|macos)$ ]] || fail "$system is none of linux, windows and macos."
	echo "Building $VERSION for $system. The first build of the app takes several minutes."
	rm -rf "${STAGE:?}/$system"
	"build_$system" "$STAGE/$system"
done
