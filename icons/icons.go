// Package icons holds the app's icon and the tray's, one for each mode. Package draw makes them.
package icons

import (
	"embed"
	"encoding/binary"
)

//go:generate go run ./draw

// App is the app's icon as a PNG of 256 pixels. Packages use app.png, app.ico and app.svg.
//
//go:embed app-256.png
var App []byte

//go:embed tray-*.png
var tray embed.FS

// Tray returns the PNG for one of owner.State's modes, or App for any other word.
func Tray(mode string) []byte {
	image, err := tray.ReadFile("tray-" + mode + ".png")
	if err != nil {
		return App
	}
	return image
}

// ICO wraps a square PNG of at most 256 pixels in the container that Windows wants.
func ICO(png []byte) []byte {
	// The last byte of the PNG's width is the side as ICO writes it, where 0 means 256.
	side := png[19]
	ico := []byte{0, 0, 1, 0, 1, 0, side, side, 0, 0, 1, 0, 32, 0}
	ico = binary.LittleEndian.AppendUint32(ico, uint32(len(png)))
	ico = binary.LittleEndian.AppendUint32(ico, uint32(len(ico)+4))
	return append(ico, png...)
}
