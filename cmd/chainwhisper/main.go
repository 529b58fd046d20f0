// Command chainwhisper is the owner's command line.
package main

import (
	"os"

	"chainwhisper/cli"
)

func main() { os.Exit(cli.Run()) }
