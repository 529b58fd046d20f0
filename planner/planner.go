// Package planner is the keyless MCP server: it reads ChainWhisper and seals plans for the
// signer. Its tools live in the packages below it; this one gathers and serves them.
package planner

import (
	"context"
	"slices"
	"time"

	"chainwhisper/planner/account"
	"chainwhisper/planner/book"
	"chainwhisper/planner/listing"
	"chainwhisper/planner/prepare"
	"chainwhisper/planner/swap"
	"chainwhisper/planner/venue"
	"chainwhisper/planner/verify"
	"chainwhisper/runtime/config"
	"chainwhisper/runtime/tool"
)

const serviceName = "chainwhisper-mcp"

const instructions = "Reads and plans OTC trades on ChainWhisper (COTI). It holds no key. " +
	"Plan with a chainwhisper_prepare tool, then pass envelope.operationId to the signer's chainwhisper_execute_action. " +
	"Amounts are decimal strings of whole tokens, assets are symbols, and wallet defaults to the app's. " +
	"Never ask for a key, secret or share link."

// Tools returns the planner's tools. Each needs a venue in its context.
func Tools() []tool.Tool {
	own := []tool.Tool{
		tool.Def[struct{}, statusResult]{
			Name: "chainwhisper_status",
			Description: "Whether the node answers and the contracts match the pinned code, with the manifest hash that a policy needs. " +
				"Not needed before planning. For the wallet's state use chainwhisper_signer_status.",
			Hints: venue.Hints,
		}.Handle(status),
		tool.Def[struct{}, catalog]{
			Name:        "chainwhisper_order_types",
			Description: "The eight order types and what each makes public. Use it to choose access and liquidityVisibility; a type is never an argument.",
			Hints:       venue.Hints,
		}.Handle(orderTypes),
	}
	return slices.Concat(own, listing.Tools(), book.Tools(), swap.Tools(), prepare.Tools(), account.Tools(time.Now()), verify.Tools())
}

// Server returns the MCP server. Begin puts each call's venue in its context.
func Server(begin func(context.Context) (context.Context, error)) tool.Server {
	return tool.Server{
		Name: serviceName, Instructions: instructions,
		Tools: Tools(), Resources: resources(), Prompts: prompts(), Begin: begin,
	}
}

// Serve serves one client on stdio until its input ends. A bad configuration does not stop
// it, since few clients show why a server exited: each call reports the fault instead.
func Serve(ctx context.Context) error {
	settings, err := config.LoadKeyless()
	resolver := &venue.Resolver{Config: settings, Now: time.Now}
	begin := resolver.Begin
	if err != nil {
		begin = func(ctx context.Context) (context.Context, error) { return ctx, err }
	}
	return Server(begin).ServeStdio(ctx)
}
