#!/usr/bin/env bash
# Signs one Windows program in place. NSIS calls this too, for the uninstaller that it generates.
set -euo pipefail

options=(-pkcs12 "$WINDOWS_CERTIFICATE_FILE" -h sha256 -n 'ChainWhisper Desktop')
if [[ -n ${WINDOWS_TIMESTAMP_URL:-} ]]; then
	options+=(-ts "$WINDOWS_TIMESTAMP_URL")
fi
# The password stays off the command line, where other accounts could read it.
password=$(mktemp)
trap 'rm -f "$password" "$1.signed"' EXIT
printf %s "${WINDOWS_CERTIFICATE_PASSWORD:-}" >"$password"
if [[ -s $password ]]; then
	options+=(-readpass "$password")
fi
osslsigncode sign "${options[@]}" -in "$1" -out "$1.signed"
mv "$1.signed" "$1"
