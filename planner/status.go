package planner

import (
	"context"
	"maps"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"chainwhisper/planner/network"
	"chainwhisper/runtime/attest"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/timefmt"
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
