//go:build !linux || !cgo

package main

// trimC has nothing to do where the C library returns freed memory by itself.
func trimC() {}
