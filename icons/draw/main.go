// Command draw writes the icons into the working directory: a speech bubble that holds two
// links of a chain, or in the tray a sign for the mode. Each mode has its own sign as well
// as its own colour.
package main

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"log"
	"os"
	"strings"

	"github.com/srwiley/oksvg"
	"github.com/srwiley/rasterx"

	"chainwhisper/icons"
)

const (
	bubble = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 64 64">` +
		`<path fill="%s" d="M32 2C48.6 2 62 15.4 62 32C62 48.6 48.6 62 32 62H7C4.2 62 2 59.8 2 57V32C2 15.4 15.4 2 32 2Z"/>%s</svg>` + "\n"
	links = `<path fill="none" stroke="#fff" stroke-width="%[1]g" stroke-linecap="round" d="M28 22.5H22.5C17.3 22.5 13 26.8 13 32C13 37.2 17.3 41.5 22.5 41.5H28` +
		`M36 22.5H41.5C46.7 22.5 51 26.8 51 32C51 37.2 46.7 41.5 41.5 41.5H36M24.5 32H39.5"/>`
	brand = "#5B4FF0"
)

func main() {
	modes := map[string]string{
		"manual":     svg(brand, fmt.Sprintf(links, 5.0)),
		"autonomous": svg("#0E9460", `<path fill="#fff" d="M36 11L17 36H29L27 53L47 27H34Z"/>`),
		"waiting":    svg("#E8710A", `<rect fill="#fff" x="27.5" y="13" width="9" height="25" rx="4.5"/><circle fill="#fff" cx="32" cy="47" r="5.2"/>`),
		"paused":     svg("#B98300", `<rect fill="#fff" x="19" y="18" width="9" height="28" rx="2.5"/><rect fill="#fff" x="36" y="18" width="9" height="28" rx="2.5"/>`),
		"stopped":    svg("#D62F40", `<rect fill="#fff" x="19" y="19" width="26" height="26" rx="4"/>`),
		"locked": svg("#6B7389", `<path fill="none" stroke="#fff" stroke-width="5" d="M24 30V24C24 19.6 27.6 16 32 16C36.4 16 40 19.6 40 24V30"/>`+
			`<rect fill="#fff" x="18" y="28" width="28" height="21" rx="4"/>`),
	}
	for mode, source := range modes {
		write("tray-"+mode+".png", render(source, 64))
	}
	app := svg(brand, fmt.Sprintf(links, 4.5))
	write("app.svg", []byte(app))
	write("app.png", render(app, 512))
	write("app-256.png", render(app, 256))
	write("app.ico", icons.ICO(render(app, 256)))
}

func svg(colour, sign string) string { return fmt.Sprintf(bubble, colour, sign) }

func render(source string, side int) []byte {
	icon, err := oksvg.ReadIconStream(strings.NewReader(source), oksvg.StrictErrorMode)
	check(err)
	icon.SetTarget(0, 0, float64(side), float64(side))
	// The rasteriser scales paths but not their strokes.
	for i := range icon.SVGPaths {
		icon.SVGPaths[i].LineWidth *= float64(side) / 64
	}
	picture := image.NewRGBA(image.Rect(0, 0, side, side))
	icon.Draw(rasterx.NewDasher(side, side, rasterx.NewScannerGV(side, side, picture, picture.Bounds())), 1)
	var out bytes.Buffer
	check(png.Encode(&out, picture))
	return out.Bytes()
}

func write(name string, content []byte) { check(os.WriteFile(name, content, 0o644)) }

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
