#!/usr/bin/env bash
# Installs the programs in bin/ and their files under a prefix, or removes exactly those files.
#
#   packaging/install.sh install|uninstall PREFIX [DESTDIR]
# shellcheck source=packaging/product.sh
source "$(dirname "$0")/product.sh"

prefix=${2/#\~/$HOME}
[[ $prefix == /* ]] || fail "PREFIX must be an absolute path, such as \$HOME/.local."
[[ $prefix != *[\"\`\$\\%\&\|]* ]] || fail "A menu entry cannot name a PREFIX with any of these characters: \" \` \$ \\ % & |"
target=${3:-}$prefix
manifest=share/doc/chainwhisper/installed-files

remove() {
	local file
	while read -r file; do
		rm -f "$target/$file"
	done <<<"$(cat "$target/$manifest")"
	rmdir "$target/share/doc/chainwhisper" || true
}

place() {
	if ! mkdir -p "$target/bin" || [[ ! -w $target/bin ]]; then
		fail "You cannot write to $target. To install for your own account:" "  make install PREFIX=\$HOME/.local"
	fi
	local program file
	tree=$(mktemp -d)
	trap 'rm -rf "$tree"' EXIT
	mkdir "$tree/bin"
	for program in "${PROGRAMS[@]}"; do
		cp "bin/$program" "$tree/bin/"
	done
	add_shared_files "$tree"
	# The prefix may not be on the desktop's PATH.
	sed "s|^Exec=.*|Exec=\"$prefix/bin/chainwhisper-app\"|" packaging/linux/app.desktop >"$tree/share/applications/$APP_ID.desktop"
	touch "$tree/$manifest"
	(cd "$tree" && find bin share -type f) >"$tree/$manifest"

	# install replaces a file instead of writing into it, so running programs go on undisturbed.
	while read -r file; do
		mkdir -p "$(dirname "$target/$file")"
		install -m "$([[ $file == bin/* ]] && echo 755 || echo 644)" "$tree/$file" "$target/$file"
	done <"$tree/$manifest"
}

if [[ $1 == install ]]; then
	place
	echo "Installed ChainWhisper Desktop $VERSION in $target. If the app is running, restart it."
else
	[[ -f $target/$manifest ]] || fail "make install put nothing in $target. Give the PREFIX that you installed with."
	remove
	echo "Removed ChainWhisper Desktop from $target. Your wallet and its state are untouched."
fi
