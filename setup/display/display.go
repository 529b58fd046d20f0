// Package display asks what the desktop offers, without linking a graphics library.
package display
