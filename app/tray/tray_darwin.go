package tray

import "chainwhisper/icons"

func icon(mode string) []byte    { return icons.Tray(mode) }
func escape(label string) string { return label }
