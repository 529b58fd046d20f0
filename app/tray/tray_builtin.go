//go:build windows || darwin

package tray

// CheckDisplay fails where no window can open. These systems always have a desktop.
func CheckDisplay() error { return nil }

// WatchHost reports that the desktop shows tray icons, as these systems always do.
func WatchHost(report func(present bool)) { report(true) }

func possible() bool { return true }

// setTitle does nothing: macOS would write the title beside the icon.
func setTitle() {}
