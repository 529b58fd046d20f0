package venue

import (
	"slices"
	"sync"
	"time"

	"chainwhisper/runtime/attest"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
)

// attestationLifetime is how long a match with the manifest is trusted. The signer
// never relies on it: it attests again before each signature.
const attestationLifetime = time.Minute

// attestations holds when each contract last matched. A mismatch is never kept.
type attestations struct {
	mu      sync.Mutex // guards matched
	matched map[manifest.Key]time.Time
}

// Attest makes the batch fail as unsupported if the registry or one of the contracts differs
// from the manifest. It queues nothing for those that matched within the last minute.
// Call it before queueing other reads, so that this is the error reported.
func (v *Venue) Attest(b *node.Batch, keys ...manifest.Key) {
	result := v.Differences(b, keys...)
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
func (v *Venue) Differences(b *node.Batch, keys ...manifest.Key) node.Result[[]string] {
	now := v.Now().Round(0)
	due := v.attested.due(now, append([]manifest.Key{manifest.Registry}, keys...))
	if len(due) == 0 {
		return node.Derive(b, func() ([]string, error) { return nil, nil })
	}
	result := attest.Check(b, v.Manifest, due...)
	return node.Derive(b, func() ([]string, error) {
		differences, err := result.Get()
		if err == nil && len(differences) == 0 {
			v.attested.record(now, append(due, manifest.Registry))
		}
		return differences, err
	})
}

// AttestedAt returns when the oldest match that is still trusted was seen, or now if there is none.
func (v *Venue) AttestedAt() time.Time {
	now := v.Now()
	oldest := now
	v.attested.mu.Lock()
	defer v.attested.mu.Unlock()
	for _, matched := range v.attested.matched {
		if matched.Before(oldest) && now.Sub(matched) < attestationLifetime {
			oldest = matched
		}
	}
	return oldest
}

func (a *attestations) due(now time.Time, keys []manifest.Key) []manifest.Key {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.DeleteFunc(keys, func(key manifest.Key) bool {
		age := now.Sub(a.matched[key])
		return age >= 0 && age < attestationLifetime
	})
}

func (a *attestations) record(now time.Time, keys []manifest.Key) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.matched == nil {
		a.matched = map[manifest.Key]time.Time{}
	}
	for _, key := range keys {
		a.matched[key] = now
	}
}
