package tray

/*
#cgo CFLAGS: -x objective-c
#cgo LDFLAGS: -framework Cocoa
#import <Cocoa/Cocoa.h>

static void leaveDock(void) {
	dispatch_async(dispatch_get_main_queue(), ^{
		[NSApp setActivationPolicy:NSApplicationActivationPolicyAccessory];
	});
}
*/
import "C"

import "chainwhisper/icons"

func icon(mode string) []byte    { return icons.Tray(mode) }
func escape(label string) string { return label }

// settleIn keeps the app in the menu bar alone. GLFW gives it a Dock icon whatever the bundle asks.
func settleIn() { C.leaveDock() }
