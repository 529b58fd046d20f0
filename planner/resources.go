package planner

import (
	"context"
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/planner/venue"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/tool"
)

func resources() []tool.Resource {
	return []tool.Resource{{
		URI: "chainwhisper://runtime/coti-mainnet", Name: "chainwhisper-coti-mainnet-runtime",
		Description: "The network, pinned contracts and verified tokens that the planner works with.",
		Read:        readManifest,
	}, {
		URI: "chainwhisper://agent/security-boundary", Name: "chainwhisper-security-boundary",
		Description: "What the planner and the signer can and cannot do.",
		Read:        readBoundary,
	}}
}

type manifestDocument struct {
	SchemaVersion int `json:"schemaVersion"`
	Network       struct {
		Name    string `json:"name"`
		ChainID uint64 `json:"chainId"`
	} `json:"network"`
	Registry     manifest.Contract                  `json:"registry"`
	Contracts    map[manifest.Key]manifest.Contract `json:"contracts"`
	Attestations map[manifest.Key]manifest.Contract `json:"attestations"`
	Tokens       []manifest.Description             `json:"tokens"`
	Audit        struct {
		CapturedAt   string      `json:"capturedAt,omitempty"`
		SnapshotHash common.Hash `json:"snapshotHash"`
	} `json:"audit"`
}

func readManifest(ctx context.Context) (any, error) {
	m := venue.From(ctx).Manifest
	d := manifestDocument{
		SchemaVersion: 1, Tokens: manifest.Descriptions(),
		Contracts: map[manifest.Key]manifest.Contract{}, Attestations: map[manifest.Key]manifest.Contract{},
	}
	d.Network.Name, d.Network.ChainID = m.Name, m.ChainID
	d.Audit.CapturedAt, d.Audit.SnapshotHash = m.CapturedAt, m.Hash()
	for _, c := range m.Contracts {
		switch c.Key {
		case manifest.Registry:
			d.Registry = c
		case manifest.Onboarding, manifest.Messaging:
			d.Attestations[c.Key] = c
		default:
			d.Contracts[c.Key] = c
		}
	}
	return d, nil
}

func readBoundary(context.Context) (any, error) {
	return map[string]map[string]string{
		"planner": {
			"credentials": "It holds no key and refuses any that it is given.",
			"writes":      "It cannot sign or send. It only reads the chain and seals plans.",
			"output":      "A plan is a reference that lives 15 minutes. The signer checks all of it again.",
		},
		"signer": {
			"location":     "It runs in the ChainWhisper app on the owner's machine.",
			"confirmation": "The owner approves each action in a native window, or beforehand through a policy. No tool can approve.",
			"walletAndAes": "The wallet key, the privacy key and access secrets stay in the app. Never ask for them.",
		},
	}, nil
}

func prompts() []tool.Prompt {
	return []tool.Prompt{{
		Name: "chainwhisper_compare_prices", Description: "Compare ChainWhisper's orders with outside prices.",
		Argument: "pair", ArgumentDescription: "Base and quote, such as COTI/USDC.e.",
		Text: func(pair string) string {
			return fmt.Sprintf("Compare prices for the pair %q with chainwhisper_compare_price_references. "+
				"Give each price its date, and call no venue the best unless the result has a ranking.", pair)
		},
	}, {
		Name: "chainwhisper_prepare_order", Description: "Turn a request in words into a plan for the owner.",
		Argument: "request", ArgumentDescription: "The trade or order that is wanted.",
		Text: func(request string) string {
			return fmt.Sprintf("Plan this with the matching chainwhisper_prepare tool: %q. Ask me for any missing term, "+
				"but never for a key or secret. When the plan is ready, pass its operationId to chainwhisper_execute_action.", request)
		},
	}}
}
