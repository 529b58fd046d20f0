package network

import (
	"slices"
	"time"

	"chainwhisper/runtime/attest"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
)

// attestationLifetime is how long a match with the manifest is trusted. The signer
// never relies on it: it attests again before each signature.
const attestationLifetime = time.Minute

// Attest makes the batch fail as unsupported if the registry or one of the contracts differs
// from the manifest. It queues nothing for those that matched within the last minute.
// Call it before queueing other reads, so that this is the error reported.
func (n *Network) Attest(b *node.Batch, keys ...manifest.Key) {
	result := n.Differences(b, keys...)
	b.After(func() error {
		differences, err := result.Get()
		if len(differences) > 0 {
			return fault.New(fault.Unsupported, "%s, so nothing is planned for it", differences[0]).
				Then("Ask the owner to run `chainwhisper doctor` and to look for a newer release.")
		}
		return err
	})
}

// Differences is Attest for a caller that goes on after a mismatch.
func (n *Network) Differences(b *node.Batch, keys ...manifest.Key) node.Result[[]string] {
	now := n.Now().Round(0)
	due := n.due(now, append([]manifest.Key{manifest.Registry}, keys...))
	if len(due) == 0 {
		return node.Derive(b, func() ([]string, error) { return nil, nil })
	}
	result := attest.Check(b, n.Manifest, due...)
	return node.Derive(b, func() ([]string, error) {
		differences, err := result.Get()
		if err == nil && len(differences) == 0 {
			n.mu.Lock()
			defer n.mu.Unlock()
			for _, key := range append(due, manifest.Registry) {
				n.matched[key] = now
			}
		}
		return differences, err
	})
}

func (n *Network) due(now time.Time, keys []manifest.Key) []manifest.Key {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.DeleteFunc(keys, func(key manifest.Key) bool {
		age := now.Sub(n.matched[key])
		return age >= 0 && age < attestationLifetime
	})
}

// AttestedAt returns when the oldest match that is still trusted was seen, or now if there is none.
func (n *Network) AttestedAt() time.Time {
	now := n.Now()
	oldest := now
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, matched := range n.matched {
		if matched.Before(oldest) && now.Sub(matched) < attestationLifetime {
			oldest = matched
		}
	}
	return oldest
}
