//go:build cgo

package main

/*
#include <malloc.h>

static void trim(void) {
#ifdef __GLIBC__
	malloc_trim(0);
#endif
}
*/
import "C"

// trimC returns what the graphics driver has freed, which glibc would otherwise keep.
func trimC() { C.trim() }
