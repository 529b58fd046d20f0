package planner

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"chainwhisper/planner/network"
	"chainwhisper/runtime/attest"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/timefmt"
	"chainwhisper/runtime/tool"
	"chainwhisper/runtime/version"
)

type statusResult struct {
	Service      string          `json:"service"`
	Version      string          `json:"version"`
	Mode         string          `json:"mode"`
	ChainID      uint64          `json:"chainId"`
	Ready        bool            `json:"ready"`
	ReadOnly     bool            `json:"readOnly"`
	Wallet       *common.Address `json:"wallet" desc:"The app's wallet, which is the default."`
	Registry     registry        `json:"registry"`
	Capabilities capabilities    `json:"capabilities"`
}

type registry struct {
	ChainID                uint64                          `json:"chainId"`
	RegistryAddress        common.Address                  `json:"registryAddress"`
	SnapshotHash           common.Hash                     `json:"snapshotHash"`
	BlockNumber            *hexutil.Uint64                 `json:"blockNumber"`
	Contracts              map[manifest.Key]common.Address `json:"contracts"`
	RecurringWritesEnabled bool                            `json:"recurringWritesEnabled"`
	VerifiedAt             *string                         `json:"verifiedAt"`
	Warnings               []string                        `json:"warnings"`
}

type capabilities struct {
	Reads            bool `json:"reads"`
	PriceReferences  bool `json:"priceReferences"`
	UnsignedPlanning bool `json:"unsignedPlanning"`
	RecurringWrites  bool `json:"recurringWrites"`
	PrivacyBridge    bool `json:"privacyBridge"`
}

// audit is what one attestation of every contract found.
type audit struct {
	// head is nil if the node could not be read.
	head     *node.Head
	changed  map[manifest.Key]bool
	warnings []string
}

func runAudit(ctx context.Context, n *network.Network) audit {
	results := map[manifest.Key]node.Result[[]string]{}
	head, err := n.Client.Read(ctx, func(b *node.Batch) {
		for _, key := range attest.All(n.Manifest) {
			results[key] = n.Differences(b, key)
		}
	})
	a := audit{head: &head, changed: map[manifest.Key]bool{}}
	for _, key := range slices.Sorted(maps.Keys(results)) {
		var differences []string
		if err == nil {
			differences, err = results[key].Get()
		}
		a.changed[key] = len(differences) > 0
		a.warnings = append(a.warnings, differences...)
	}
	if err != nil {
		return audit{warnings: []string{fault.From(err).Message}}
	}
	slices.Sort(a.warnings)
	a.warnings = slices.Compact(a.warnings)
	return a
}

func (a audit) passed(keys ...manifest.Key) bool {
	return a.head != nil && !slices.ContainsFunc(keys, func(key manifest.Key) bool { return a.changed[key] })
}

func status(ctx context.Context, n *network.Network, _ struct{}) (statusResult, error) {
	m, a := n.Manifest, runAudit(ctx, n)
	var bridges []manifest.Key
	for _, bridge := range m.Bridges {
		bridges = append(bridges, bridge.Key)
	}
	can := capabilities{
		Reads: a.head != nil, PriceReferences: true, UnsignedPlanning: slices.ContainsFunc(manifest.Escrows, func(key manifest.Key) bool { return a.passed(key) }),
		RecurringWrites: a.passed(manifest.RecurringEscrow), PrivacyBridge: a.passed(bridges...),
	}
	r := registry{
		ChainID: m.ChainID, RegistryAddress: manifest.Registry.Address(), SnapshotHash: m.Hash(),
		Contracts: map[manifest.Key]common.Address{}, RecurringWritesEnabled: can.RecurringWrites, Warnings: a.warnings,
	}
	for _, key := range slices.Concat(manifest.Escrows, []manifest.Key{manifest.Reader, manifest.HistoryReader}, bridges) {
		r.Contracts[key] = key.Address()
	}
	if a.head != nil {
		r.BlockNumber, r.VerifiedAt = new(hexutil.Uint64(a.head.Number)), new(timefmt.Format(n.AttestedAt()))
	}
	return statusResult{
		Service: serviceName, Version: version.Number, Mode: "keyless", ChainID: m.ChainID,
		Ready: a.passed(attest.All(m)...), ReadOnly: !can.UnsignedPlanning, Wallet: n.Wallet, Registry: r, Capabilities: can,
	}, nil
}

func resources(n *network.Network) []tool.Resource {
	return []tool.Resource{{
		URI: "chainwhisper://runtime/coti-mainnet", Name: "chainwhisper-coti-mainnet-runtime",
		Description: "The network, pinned contracts and verified tokens that the planner works with.",
		Read:        func() any { return describeManifest(n.Manifest) },
	}, {
		URI: "chainwhisper://agent/security-boundary", Name: "chainwhisper-security-boundary",
		Description: "What the planner and the signer can and cannot do.",
		Read:        func() any { return boundary },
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

func describeManifest(m *manifest.Manifest) manifestDocument {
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
	return d
}

var boundary = map[string]map[string]string{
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

type catalog struct {
	Version    string         `json:"version"`
	OrderTypes []catalogEntry `json:"orderTypes"`
}

type catalogEntry struct {
	ID        order.Type   `json:"id"`
	Label     string       `json:"label"`
	Cadence   string       `json:"cadence"`
	Access    order.Access `json:"access"`
	Terms     string       `json:"terms"`
	Liquidity string       `json:"liquidity"`
	FillStyle string       `json:"fillStyle"`
	Supported bool         `json:"supported"`
}

func orderTypes(context.Context, *network.Network, struct{}) (catalog, error) {
	const (
		publicLegs = "native and ERC-20 amounts show on chain; private-token amounts do not"
		clipped    = "partial fills, clipped to what is left"
		standing   = "two-sided; each side's proceeds fund the other"
	)
	// In the order of order.Types.
	entries := []catalogEntry{
		{Label: "Public order", Terms: "public", Liquidity: "visible", FillStyle: "partial fills, under the maker's fill policy"},
		{Label: "Order for whoever holds its link", Terms: "encrypted", Liquidity: publicLegs, FillStyle: "all or nothing"},
		{Label: "Order for one recipient", Terms: "encrypted", Liquidity: publicLegs, FillStyle: "all or nothing"},
		{Label: "Public order of hidden size", Terms: "public price", Liquidity: "hidden", FillStyle: clipped},
		{Label: "Hidden order for whoever holds its link", Terms: "encrypted", Liquidity: "hidden", FillStyle: clipped},
		{Label: "Hidden order for one recipient", Terms: "public price", Liquidity: "hidden", FillStyle: clipped},
		{Label: "Standing buy and sell quote", Terms: "public prices", Liquidity: "visible", FillStyle: standing},
		{Label: "Standing quote with hidden inventory", Terms: "public prices", Liquidity: "hidden for private tokens only", FillStyle: standing},
	}
	for i := range entries {
		d := order.Describe(order.Types[i], nil, nil, order.Primary)
		entries[i].ID, entries[i].Cadence, entries[i].Access, entries[i].Supported = d.ID, d.Cadence, d.Access, true
	}
	return catalog{"OrderTypeCatalogV1", entries}, nil
}
