#!/usr/bin/env bash
# Signs a copy of the bundle APP and puts it in the disk image DMG. A release has both notarised.
#
#   packaging/macos/image.sh APP DMG
# shellcheck source=packaging/product.sh
source "$(dirname "$0")/../product.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
app=$work/volume/ChainWhisper.app
image=$work/image.dmg

# "-" signs ad hoc, and such a signature cannot have a timestamp.
identity=(--sign - --timestamp=none)
if [[ -n ${MACOS_IDENTITY:-} ]]; then
	identity=(--sign "$MACOS_IDENTITY" --timestamp)
fi

# notarise UPLOAD TARGET. notarytool can exit 0 on a rejection; stapler then finds no ticket and fails.
notarise() {
	xcrun notarytool submit "$1" --wait --key "$APPLE_API_KEY_FILE" --key-id "$APPLE_API_KEY_ID" --issuer "$APPLE_API_ISSUER"
	xcrun stapler staple "$2"
}

mkdir "$work/volume"
cp -R "$1" "$app"
ln -s /Applications "$work/volume/Applications"

# From the inside out: signing the bundle signs the app itself and seals the other three.
# No entitlement is granted, so no debugger or foreign library gets into the process with the key.
for program in "${PROGRAMS[@]}"; do
	if [[ $program != chainwhisper-app ]]; then
		codesign --force --options runtime "${identity[@]}" --identifier "$APP_ID.$program" "$app/Contents/MacOS/$program"
	fi
done
codesign --force --options runtime "${identity[@]}" "$app"
codesign --verify --strict --deep "$app"

# The app gets a ticket of its own, so that it opens offline once it is copied out of the image.
if release; then
	ditto -c -k --keepParent "$app" "$work/app.zip"
	notarise "$work/app.zip" "$app"
	spctl --assess --type execute "$app"
fi

hdiutil create -volname ChainWhisper -srcfolder "$work/volume" -fs HFS+ -format UDZO "$image"
codesign --force "${identity[@]}" --identifier "$APP_ID.image" "$image"
if release; then
	notarise "$image" "$image"
fi
mv "$image" "$2"
