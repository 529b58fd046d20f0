# shellcheck shell=bash
# Signing identities. They come from the environment; only a development build may do without.
# shellcheck source=packaging/product.sh
source "$(dirname "${BASH_SOURCE[0]}")/product.sh"

# check_identities SYSTEM... fails a release that lacks one.
check_identities() {
	local system name names missing=''
	for system; do
		case $system in
		linux) names=GPG_KEY_FILE ;;
		windows) names='WINDOWS_CERTIFICATE_FILE WINDOWS_TIMESTAMP_URL' ;;
		macos) names='MACOS_IDENTITY APPLE_API_KEY_FILE APPLE_API_KEY_ID APPLE_API_ISSUER' ;;
		*) fail "$system is none of linux, windows and macos." ;;
		esac
		for name in $names; do
			if [[ -z ${!name:-} ]]; then
				missing+=" $name"
			elif [[ $name == *_FILE ]]; then
				[[ -s ${!name} ]] || fail "$name names a file that is missing or empty."
				[[ ${!name} == /* ]] || export "$name=$ROOT/${!name}"
			fi
		done
	done
	if release && [[ -n $missing ]]; then
		fail "A release needs its signing identities, and nothing was packaged. Not set:$missing"
	fi
}

# throwaway WHAT records that something was signed by an identity that proves nothing.
throwaway() { echo "$1 signed with a THROWAWAY identity. This is a development build: do not publish it." >>"$DIST/THROWAWAY-SIGNED.txt"; }

# open_gpg_key loads the key into a keyring of its own under $SECRETS, and publishes its public half.
open_gpg_key() {
	export GNUPGHOME=$SECRETS/gnupg
	mkdir -m 700 "$GNUPGHOME"
	if [[ -z ${GPG_KEY_FILE:-} ]]; then
		export GPG_KEY_FILE=$SECRETS/throwaway.asc GPG_PASSPHRASE=''
		gpg --batch --quiet --passphrase '' --quick-gen-key 'ChainWhisper Desktop THROWAWAY development key' rsa3072 sign never
		gpg --batch --armor --export-secret-keys >"$GPG_KEY_FILE"
		throwaway "The Linux packages and the checksums are"
	fi
	gpg --batch --quiet --import "$GPG_KEY_FILE"
	gpg --batch --armor --export >"$DIST/signing-key.asc"
}

# gpg_sign FILE writes FILE.asc.
gpg_sign() {
	gpg --batch --yes --pinentry-mode loopback --passphrase-fd 0 --armor --detach-sign "$1" <<<"${GPG_PASSPHRASE:-}"
}

open_windows_certificate() {
	if [[ -z ${WINDOWS_CERTIFICATE_FILE:-} ]]; then
		export WINDOWS_CERTIFICATE_FILE=$SECRETS/throwaway.p12 WINDOWS_CERTIFICATE_PASSWORD=throwaway
		openssl genpkey -quiet -algorithm RSA -pkeyopt rsa_keygen_bits:3072 -out "$SECRETS/throwaway.key"
		openssl req -x509 -key "$SECRETS/throwaway.key" -out "$DIST/THROWAWAY-certificate.pem" \
			-subj '/CN=ChainWhisper Desktop THROWAWAY development certificate' \
			-addext extendedKeyUsage=codeSigning -addext keyUsage=digitalSignature
		openssl pkcs12 -export -inkey "$SECRETS/throwaway.key" -in "$DIST/THROWAWAY-certificate.pem" \
			-passout env:WINDOWS_CERTIFICATE_PASSWORD -out "$WINDOWS_CERTIFICATE_FILE"
		throwaway "The Windows installer and its programs are"
	fi
}
