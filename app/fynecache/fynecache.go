// Package fynecache makes Fyne let go of discarded widgets and their textures after seconds,
// where it would keep a minute's worth of reviews. Import it for that effect.
//
// Fyne takes the time only from the environment, as its packages start. This one starts
// first, because its path sorts before Fyne's and it needs nothing but os.
package fynecache

import "os"

func init() { //nolint:gochecknoinits // It must run before Fyne's own.
	// At ten seconds or less, Fyne would walk every idle window in each frame.
	_ = os.Setenv("FYNE_CACHE", "12s") // Fyne's own default only costs memory.
}
