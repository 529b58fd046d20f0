// Package ui is the app's theme and the few widgets and layouts that every window shares.
//
// Fyne's own layouts ask for a height before they give a width, which cuts wrapped text
// off. The layouts here give the width first. Everything runs on the UI thread; Go is the
// way off it and back.
package ui

import (
	"image/color"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"
)

// Tone is a colour by its meaning.
type Tone = fyne.ThemeColorName

// The tones.
const (
	Ink     Tone = theme.ColorNameForeground
	Muted   Tone = theme.ColorNamePlaceHolder
	Accent  Tone = theme.ColorNamePrimary
	Good    Tone = theme.ColorNameSuccess
	Caution Tone = theme.ColorNameWarning
	Bad     Tone = theme.ColorNameError
	Rule    Tone = theme.ColorNameSeparator
	Paper   Tone = "surface"
	// Amber is Caution for fills, where the dark shade that text needs looks like mud.
	Amber Tone = "amber"
)

// Appearance is the owner's choice of theme.
type Appearance string

// The appearances.
const (
	System Appearance = "System"
	Light  Appearance = "Light"
	Dark   Appearance = "Dark"
)

const appearanceKey = "appearance"

// SavedAppearance returns the owner's last choice.
func SavedAppearance() Appearance {
	return Appearance(fyne.CurrentApp().Preferences().StringWithFallback(appearanceKey, string(System)))
}

// SetAppearance applies a choice and keeps it.
func SetAppearance(a Appearance) {
	fyne.CurrentApp().Preferences().SetString(appearanceKey, string(a))
	fyne.CurrentApp().Settings().SetTheme(Theme(a))
}

// Theme returns our theme in one appearance.
func Theme(a Appearance) fyne.Theme { return palette{theme.DefaultTheme(), a} }

type palette struct {
	fyne.Theme
	appearance Appearance
}

// colours gives each name's light and dark value as 0xRRGGBBAA.
var colours = map[Tone][2]uint32{
	Ink:     {0x171A26FF, 0xECEEF5FF},
	Muted:   {0x596074FF, 0x9FA6BBFF},
	Accent:  {0x4F43E0FF, 0x9D97FFFF},
	Good:    {0x0B7048FF, 0x4FCB98FF},
	Caution: {0x8A5200FF, 0xF0B44CFF},
	Bad:     {0xBB2434FF, 0xFF8790FF},
	Amber:   {0xE99400FF, 0xF0B44CFF},
	Rule:    {0xE0E3ECFF, 0x2B3040FF},
	Paper:   {0xFFFFFFFF, 0x1A1D28FF},

	theme.ColorNameBackground:          {0xF4F5F9FF, 0x101219FF},
	theme.ColorNameButton:              {0xE7E9F2FF, 0x363C52FF},
	theme.ColorNameDisabled:            {0x7F8698FF, 0x767D92FF},
	theme.ColorNameDisabledButton:      {0xECEEF3FF, 0x212532FF},
	theme.ColorNameFocus:               {0x4F43E033, 0x9D97FF44},
	theme.ColorNameSelection:           {0x4F43E033, 0x9D97FF55},
	theme.ColorNameHyperlink:           {0x4F43E0FF, 0x9D97FFFF},
	theme.ColorNameInputBackground:     {0xFFFFFFFF, 0x13151EFF},
	theme.ColorNameInputBorder:         {0x737B92FF, 0x828AA4FF},
	theme.ColorNameMenuBackground:      {0xFFFFFFFF, 0x232735FF},
	theme.ColorNameOverlayBackground:   {0xFFFFFFFF, 0x1A1D28FF},
	theme.ColorNameScrollBar:           {0x59607488, 0x9FA6BB88},
	theme.ColorNameScrollBarBackground: {0x00000000, 0x00000000},
	theme.ColorNameShadow:              {0x171A2622, 0x00000066},
	theme.ColorNameForegroundOnPrimary: {0xFFFFFFFF, 0x12112BFF},
	theme.ColorNameForegroundOnError:   {0xFFFFFFFF, 0x2A0A0EFF},
}

func (p palette) Color(name fyne.ThemeColorName, variant fyne.ThemeVariant) color.Color {
	switch p.appearance {
	case Light:
		variant = theme.VariantLight
	case Dark:
		variant = theme.VariantDark
	}
	pair, ok := colours[name]
	if !ok {
		return p.Theme.Color(name, variant)
	}
	value := pair[0]
	if variant == theme.VariantDark {
		value = pair[1]
	}
	return color.NRGBA{R: uint8(value >> 24), G: uint8(value >> 16), B: uint8(value >> 8), A: uint8(value)}
}

func (p palette) Size(name fyne.ThemeSizeName) float32 {
	switch name {
	case theme.SizeNameInputRadius, theme.SizeNameSelectionRadius:
		return controlRadius
	case theme.SizeNameInlineIcon:
		return 18
	case theme.SizeNameScrollBarSmall:
		return 5
	}
	return p.Theme.Size(name)
}

const controlRadius = 8

// wash returns a tone made faint enough to lie behind text of the same tone.
func wash(tone Tone) color.Color {
	if tone == Caution {
		tone = Amber
	}
	c := color.NRGBAModel.Convert(theme.Color(tone)).(color.NRGBA)
	c.A = 0x20
	return c
}
