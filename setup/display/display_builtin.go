//go:build windows || darwin

package display

// Check fails where no window can open. These systems always have a desktop.
func Check() error { return nil }

// HasTray reports whether the desktop shows tray icons, as these systems always do.
func HasTray() bool { return true }
