// Package version holds the product's version, which is written nowhere else.
package version

// Number is read by the programs, the Makefile and the packaging.
const Number = "0.1.0"
