#!/usr/bin/env bash
# Turns what build.sh left in dist/stage into signed packages in dist/. It runs none of the programs.
# With linux, it ends by signing the checksums of every package in dist/.
#
#   packaging/sign.sh linux windows
# shellcheck source=packaging/identity.sh
source "$(dirname "$0")/identity.sh"

NFPM=github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0

check_identities "$@"
for system; do
	[[ -d $STAGE/$system ]] || fail "Nothing is built for $system: run packaging/build.sh $system first."
done

SECRETS=$(mktemp -d)
forget_secrets() {
	if [[ -d $SECRETS/gnupg ]]; then
		gpgconf --homedir "$SECRETS/gnupg" --kill gpg-agent
	fi
	rm -rf "$SECRETS"
}
trap forget_secrets EXIT

sign_linux() {
	need gpg
	open_gpg_key
	local arch glibc format
	arch=$(go env GOARCH)
	glibc=$(grep -aoE 'GLIBC_2\.[0-9]+' "$STAGE/linux/bin/chainwhisper-app" | sort -V | tail -n 1)
	for format in deb rpm; do
		(cd "$STAGE" && VERSION=$VERSION ARCH=$arch GLIBC=${glibc#GLIBC_} NFPM_PASSPHRASE=${GPG_PASSPHRASE:-} \
			go run "$NFPM" package --config "$ROOT/packaging/linux/nfpm.yaml" --packager "$format" --target "$DIST")
	done
	local name=chainwhisper-$VERSION-linux-$arch
	tar --create --gzip --owner 0 --group 0 --sort name --directory "$STAGE" --transform "s/^linux/$name/" --file "$DIST/$name.tar.gz" linux
	gpg_sign "$DIST/$name.tar.gz"
}

sign_windows() {
	need nsis
	open_windows_certificate
	local files=$SECRETS/windows installer=chainwhisper-$VERSION-windows-amd64-setup.exe program
	cp -R "$STAGE/windows" "$files"
	for program in "${PROGRAMS[@]}"; do
		bash packaging/windows/authenticode.sh "$files/$program.exe"
	done
	makensis -V2 -WX "-DVERSION=$VERSION" "-DFILES=$files" "-DOUTPUT=$SECRETS/$installer" packaging/windows/installer.nsi
	bash packaging/windows/authenticode.sh "$SECRETS/$installer"
	mv "$SECRETS/$installer" "$DIST/"
}

sign_macos() {
	if [[ -z ${MACOS_IDENTITY:-} ]]; then
		throwaway "The macOS app, which is not notarised, is"
	fi
	bash packaging/macos/image.sh "$STAGE/macos/ChainWhisper.app" "$DIST/chainwhisper-$VERSION-macos-universal.dmg"
}

rm -f "$DIST"/THROWAWAY*
for system; do
	"sign_$system"
done
if [[ " $* " == *" linux "* ]]; then
	(cd "$DIST" && sha256sum chainwhisper[-_]* >SHA256SUMS)
	gpg_sign "$DIST/SHA256SUMS"
fi

ls -l "$DIST"/chainwhisper[-_]*
if [[ -f $DIST/THROWAWAY-SIGNED.txt ]]; then
	cat "$DIST/THROWAWAY-SIGNED.txt" >&2
fi
