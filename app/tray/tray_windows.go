package tray

import (
	"strings"

	"chainwhisper/icons"
)

func icon(mode string) []byte { return icons.ICO(icons.Tray(mode)) }

// escape keeps an ampersand from marking a shortcut.
func escape(label string) string { return strings.ReplaceAll(label, "&", "&&") }

// settleIn has nothing to do on Windows.
func settleIn() {}
