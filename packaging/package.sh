#!/usr/bin/env bash
# Builds and signs every package that this host can make, into dist/.
# shellcheck source=packaging/identity.sh
source "$(dirname "$0")/identity.sh"

case $(uname -s) in
Linux) systems=(linux windows) ;;
Darwin) systems=(macos) ;;
*) fail "Packages are signed on Linux, the Windows installer too, or on macOS." ;;
esac

# Before minutes of compiling, and before anything in dist/ is lost.
check_identities "${systems[@]}"
rm -f "$DIST"/{chainwhisper[-_]*,SHA256SUMS*,*.asc,THROWAWAY*}
bash packaging/build.sh "${systems[@]}"
# The notices promise the source with every release.
if release; then
	bash packaging/source.sh
fi
bash packaging/sign.sh "${systems[@]}"
