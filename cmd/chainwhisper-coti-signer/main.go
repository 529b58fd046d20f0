// Command chainwhisper-coti-signer is the stdio MCP server that relays an agent's calls to the app.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"

	"chainwhisper/runtime/version"
	"chainwhisper/signer/shim"
)

func main() {
	client := flag.String("client", "", "the `name` by which the owner knows this agent (default: the MCP client's own name)")
	showVersion := flag.Bool("version", false, "print the version and exit")
	flag.Parse()
	if *showVersion {
		fmt.Println(version.Number)
		return
	}
	if err := shim.Serve(context.Background(), *client); err != nil {
		fmt.Fprintln(os.Stderr, "chainwhisper-coti-signer:", err)
		os.Exit(1)
	}
}
