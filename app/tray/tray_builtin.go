//go:build windows || darwin

package tray

// WatchHost reports that the desktop shows tray icons, as these systems always do.
func WatchHost(report func(present bool)) { report(true) }

func possible() bool { return true }
