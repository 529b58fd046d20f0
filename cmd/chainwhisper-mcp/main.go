// Command chainwhisper-mcp is the keyless planner, an MCP server on stdio.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"

	"chainwhisper/planner"
	"chainwhisper/runtime/version"
)

func main() {
	showVersion := flag.Bool("version", false, "print the version and exit")
	flag.String("client", "", "the MCP client's name, which only the signer uses")
	flag.Parse()
	if *showVersion {
		fmt.Println(version.Number)
		return
	}
	if err := planner.Serve(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "chainwhisper-mcp:", err)
		os.Exit(1)
	}
}
