// Package planner is the keyless MCP server: it reads ChainWhisper and seals plans for the
// signer. The tools that read are here, and those that plan are in package prepare.
package planner

import (
	"context"
	"slices"
	"time"

	"chainwhisper/planner/network"
	"chainwhisper/planner/prepare"
	"chainwhisper/runtime/config"
	"chainwhisper/runtime/tool"
)

const serviceName = "chainwhisper-mcp"

const instructions = "Reads and plans OTC trades on ChainWhisper (COTI). It holds no key. " +
	"Plan with a chainwhisper_prepare tool, then pass envelope.operationId to the signer's chainwhisper_execute_action. " +
	"Amounts are decimal strings of whole tokens, assets are symbols, and wallet defaults to the app's. " +
	"Never ask for a key, secret or share link."

// Tools returns the planner's tools, bound to a network. Started is when the planner began,
// which is where a first wait starts.
func Tools(n *network.Network, started time.Time) []tool.Tool {
	waitFromStart := func(ctx context.Context, n *network.Network, args waitArguments) (waitResult, error) {
		return wait(ctx, n, args, started)
	}
	return slices.Concat([]tool.Tool{
		network.Tool(n, "status", status,
			"Whether the node answers and the contracts match the pinned code, with the manifest hash that a policy needs. "+
				"Not needed before planning. For the wallet's state use chainwhisper_signer_status."),
		network.Tool(n, "order_types", orderTypes,
			"The eight order types and what each makes public. Use it to choose access and liquidityVisibility; a type is never an argument."),
		network.Tool(n, "list_orders", list,
			"A page of orders in full, newest first: the public book, or a wallet's orders given wallet or one role. "+
				"It is long: for prices use chainwhisper_order_book, for your funded orders chainwhisper_balances."),
		network.Tool(n, "get_order", get,
			"One order's public state, with the edits and counters behind it. A hidden order shows its price, never its size. "+
				"For private terms use chainwhisper_private_state."),
		network.Tool(n, "order_book", depth,
			"Both sides of a pair's whole public book, best first, with depth, spread, imbalance and the outside reference price. "+
				"Use it to price a quote; to trade, use chainwhisper_prepare_swap."),
		network.Tool(n, "compare_price_references", compare,
			"The best orders on one side of the whole book beside dated outside prices. With an amount it ranks the orders that can fill all of it. "+
				"For a shorter view use chainwhisper_order_book."),
	}, prepare.Tools(n), []tool.Tool{
		network.Tool(n, "balances", balances,
			"Every verified asset with its public balance, what orders lock and USD values, and the wallet's funded orders, "+
				"paused and expired ones too. For private balances use chainwhisper_private_state."),
		network.Tool(n, "history", history,
			"The wallet's fills as maker or filler, its fees and realised profit, from the chain. Use it for \"how did I do?\". "+
				"For private amounts use chainwhisper_private_state."),
		network.Tool(n, "wait_for_activity", waitFromStart,
			"Waits until one of the wallet's orders is filled, countered or expires, or a message arrives, and returns those events with a cursor. "+
				"Use it instead of polling; for your own action use chainwhisper_get_operation."),
		network.Tool(n, "counterparty", counterparty,
			"Counts of an address's orders and fills, and of its dealings with the wallet; \"unproven\" if it has none. "+
				"Use it before trusting a direct order or counter."),
		network.Tool(n, "verify_receipt", verify,
			"Checks a receipt's signature and runs its recipe again, offline. Returns VERIFIED with the wallet, the signing key "+
				"and the private fields not recomputed, or MISMATCH with the field. Over 64 KiB, the owner runs `chainwhisper verify FILE`."),
	})
}

// Serve serves one client on stdio until its input ends. A bad configuration does not stop
// it, since few clients show why a server exited: each call reports the fault instead.
func Serve(ctx context.Context) error {
	settings, badSettings := config.LoadKeyless()
	resolver, started := &network.Resolver{Config: settings, Now: time.Now}, time.Now()
	return tool.Server{
		Name: serviceName, Instructions: instructions, Tools: Tools(nil, started), Resources: resources(nil), Prompts: prompts(),
		Bind: func(s *tool.Server) error {
			if badSettings != nil {
				return badSettings
			}
			n, err := resolver.Current()
			if err == nil {
				s.Tools, s.Resources, s.Simulated = Tools(n, started), resources(n), n.Manifest.Simulated
			}
			return err
		},
	}.ServeStdio(ctx)
}
