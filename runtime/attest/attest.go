// Package attest compares the chain with the manifest: its id, the code of pinned
// contracts, and the registry's six addresses. The registry is only ever compared;
// it never supplies an address.
package attest

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
)

type registered struct {
	StandardEscrow, PrivateEscrow, DirectEscrow, RecurringEscrow, Reader, HistoryReader common.Address
}

// Check queues the reads for the registry and the given contracts. Its result lists what
// differs from the manifest, in our own words, and is an error if any read failed.
func Check(b *node.Batch, m *manifest.Manifest, keys ...manifest.Key) node.Result[[]string] {
	keys = slices.Compact(slices.Sorted(slices.Values(append([]manifest.Key{manifest.Registry}, keys...))))
	chainID := node.ChainID(b)
	addresses := node.View[registered](b, contract.Of(manifest.Registry), "getContracts")
	codes := make([]node.Result[common.Hash], len(keys))
	for i, key := range keys {
		codes[i] = node.CodeHash(b, key.Address())
	}
	return node.Derive(b, func() ([]string, error) {
		if id, err := chainID.Get(); err != nil {
			return nil, err
		} else if id != m.ChainID {
			return []string{"the node serves another chain than " + m.Name}, nil
		}
		var differences []string
		for i, key := range keys {
			code, err := codes[i].Get()
			if err != nil {
				return nil, err
			}
			if pinned, _ := m.Contract(key); code != pinned.CodeHash {
				differences = append(differences, "the code of "+string(key)+" is not the pinned code")
			}
		}
		if len(differences) > 0 {
			return differences, nil
		}
		live, err := addresses.Get()
		if err == nil && live != expected() {
			differences = append(differences, "the registry names other contracts than the manifest")
		}
		return differences, err
	})
}

func expected() registered {
	return registered{
		manifest.StandardEscrow.Address(), manifest.PrivateEscrow.Address(), manifest.DirectEscrow.Address(),
		manifest.RecurringEscrow.Address(), manifest.Reader.Address(), manifest.HistoryReader.Address(),
	}
}

// Require makes the batch fail with REGISTRY_CHANGED if anything differs. Call it before
// queueing other reads, so that this is the error reported.
func Require(b *node.Batch, m *manifest.Manifest, keys ...manifest.Key) {
	result := Check(b, m, keys...)
	b.After(func() error {
		differences, err := result.Get()
		if len(differences) > 0 {
			return fault.New(fault.RegistryChanged, "%s, so nothing is signed for it", differences[0]).
				Then("Ask the owner to run `chainwhisper doctor` and to look for a newer release.")
		}
		return err
	})
}

// All returns the key of every pinned contract.
func All(m *manifest.Manifest) []manifest.Key {
	var keys []manifest.Key
	for _, c := range m.Contracts {
		keys = append(keys, c.Key)
	}
	return keys
}
