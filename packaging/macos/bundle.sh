#!/usr/bin/env bash
# Joins the programs in FOLDER/arm64 and FOLDER/amd64 into an unsigned FOLDER/ChainWhisper.app.
# shellcheck source=packaging/product.sh
source "$(dirname "$0")/../product.sh"

contents=$1/ChainWhisper.app/Contents
mkdir -p "$contents/MacOS" "$contents/Resources"
# All four lie together, because the shim starts the app that is beside it.
for program in "${PROGRAMS[@]}"; do
	lipo -create "$1/arm64/$program" "$1/amd64/$program" -output "$contents/MacOS/$program"
done
fill packaging/macos/Info.plist >"$contents/Info.plist"
plutil -lint "$contents/Info.plist"
add_documents darwin "$contents/Resources"

iconset=$1/app.iconset
mkdir "$iconset"
for size in 16 32 128 256; do
	sips -z "$size" "$size" icons/app.png --out "$iconset/icon_${size}x$size.png"
	sips -z $((2 * size)) $((2 * size)) icons/app.png --out "$iconset/icon_${size}x$size@2x.png"
done
cp icons/app.png "$iconset/icon_512x512.png"
iconutil --convert icns --output "$contents/Resources/app.icns" "$iconset"
rm -r "$iconset"
