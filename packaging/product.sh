# shellcheck shell=bash disable=SC2034
# What every packaging script knows. Sourcing it moves to the top of the checkout.
# The scripts keep to bash 3.2, which is what macOS has.
set -euo pipefail
umask 022
cd "$(dirname "${BASH_SOURCE[0]}")/.."

ROOT=$PWD
DIST=${DIST:-$ROOT/dist}
[[ $DIST == /* ]] || DIST=$ROOT/$DIST
# Unsigned programs wait here between build.sh and sign.sh, which may run on different machines.
STAGE=$DIST/stage
VERSION=$(sed -n 's/^const Number = "\(.*\)"$/\1/p' runtime/version/version.go)
APP_ID=desktop.chainwhisper.app
PROGRAMS=(chainwhisper chainwhisper-app chainwhisper-mcp chainwhisper-coti-signer)

fail() {
	printf '%s\n' "$@" >&2
	exit 1
}

# Any value but 0 asks for a release, so that RELEASE=yes cannot give a development build.
release() { [[ ${RELEASE:-0} != 0 ]]; }

need() { bash "$ROOT/scripts/need.sh" "$@"; }

# fill TEMPLATE prints a file with its @VERSION@ and @APP_ID@ filled in.
fill() { sed -e "s/@VERSION@/$VERSION/g" -e "s/@APP_ID@/$APP_ID/g" "$1"; }

# add_documents GOOS FOLDER writes the licence, the notices of what is linked on that system, and the changelog.
add_documents() {
	mkdir -p "$2"
	cp LICENSE "$2/LICENSE.txt"
	cp CHANGELOG.md "$2/CHANGELOG.md"
	bash packaging/notices.sh "$1" >"$2/THIRD-PARTY-NOTICES.txt"
}

# add_shared_files PREFIX completes a tree whose bin/ already holds the programs.
add_shared_files() {
	local share=$1/share
	mkdir -p "$share"/{bash-completion/completions,zsh/site-functions,fish/vendor_completions.d}
	"$1/bin/chainwhisper" completion bash >"$share/bash-completion/completions/chainwhisper"
	"$1/bin/chainwhisper" completion zsh >"$share/zsh/site-functions/_chainwhisper"
	"$1/bin/chainwhisper" completion fish >"$share/fish/vendor_completions.d/chainwhisper.fish"
	add_documents "$(go env GOOS)" "$share/doc/chainwhisper"

	mkdir -p "$share"/{applications,metainfo} "$share"/icons/hicolor/{256x256,512x512,scalable}/apps
	cp packaging/linux/app.desktop "$share/applications/$APP_ID.desktop"
	fill packaging/linux/app.metainfo.xml | sed "s/@DATE@/$(date -u +%F)/" >"$share/metainfo/$APP_ID.metainfo.xml"
	cp icons/app-256.png "$share/icons/hicolor/256x256/apps/chainwhisper.png"
	cp icons/app.png "$share/icons/hicolor/512x512/apps/chainwhisper.png"
	cp icons/app.svg "$share/icons/hicolor/scalable/apps/chainwhisper.svg"
}

[[ $VERSION =~ ^[0-9]+\.[0-9]+\.[0-9]+$ ]] || fail "runtime/version holds no version of the form 1.2.3."
