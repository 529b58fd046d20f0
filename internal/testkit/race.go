//go:build race

package testkit

// Tests that run under the race detector build the programs with it too.
const raceDetector = true
