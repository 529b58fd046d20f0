//go:build race

package rig

// Tests that run under the race detector build the programs with it too.
const raceDetector = true
