#!/usr/bin/env bash
# Prints the licences of all that is linked into the four programs on one system.
# A module with no licence file stops the build.
#
#   packaging/notices.sh linux
# shellcheck source=packaging/product.sh
source "$(dirname "$0")/product.sh"

section() {
	printf '\n\n======== %s ========\n\n' "$1"
	cat "$2"
}

# cgo selects other files, and so other modules; the app has it and the rest do not.
linked_modules() {
	local format='{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}} {{.Dir}}{{end}}{{end}}'
	GOOS=$1 CGO_ENABLED=1 go list -deps -f "$format" ./cmd/chainwhisper-app &&
		GOOS=$1 CGO_ENABLED=0 go list -deps -f "$format" ./cmd/chainwhisper ./cmd/chainwhisper-mcp ./cmd/chainwhisper-coti-signer
}

# Fonts and C libraries keep their licences in folders below the module's own.
licence_files() {
	cd "$1" && find . -type d \( -name testdata -o -name cmd \) -prune -o -type f ! -name '*.go' \
		\( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' -o -name PATENTS \) -print | LC_ALL=C sort
}

modules=$(linked_modules "$1" | LC_ALL=C sort -u)
fill packaging/notices/preface.txt
section "The English word list of BIP-39" packaging/notices/bip39.txt
section "Go $(go env GOVERSION): runtime and standard library" packaging/notices/go.txt
while read -r module version folder; do
	files=$(licence_files "$folder")
	if [[ -z $files ]]; then
		kept=packaging/notices/${module//\//_}.txt
		[[ -f $kept ]] || fail "$module has no licence file. Find its terms and put them in $kept."
		section "$module $version" "$kept"
		continue
	fi
	while read -r file; do
		section "$module $version: ${file#./}" "$folder/$file"
	done <<<"$files"
done <<<"$modules"
