package chain

import (
	"cmp"
	"math/big"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/manifest"
	"chainwhisper/sandbox/control"
)

// Gas prices, in wei. The base fee is COTI's documented one.
const (
	defaultBaseFee = 5_000_000
	suggestedTip   = 1_000_000
)

// activeFaults is a set of faults with the luck that decides them.
type activeFaults struct {
	control.Faults
	// replaced is closed when other faults are set.
	replaced chan struct{}

	mu       sync.Mutex // guards the fields below
	random   *rand.Rand
	struck   int
	servedAt time.Time
}

func activate(faults control.Faults) *activeFaults {
	return &activeFaults{Faults: faults, replaced: make(chan struct{}), random: rand.New(rand.NewPCG(faults.Seed, 0))}
}

// strikes draws one chance.
func (f *activeFaults) strikes(chance control.Chance) bool {
	if chance == 0 {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.Strikes > 0 && f.struck >= f.Strikes || f.random.Float64() >= float64(chance) {
		return false
	}
	f.struck++
	return true
}

func (f *activeFaults) choose(among int) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.random.IntN(among)
}

// tooSoon reports whether a request comes within MinInterval of the last one served.
func (f *activeFaults) tooSoon() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.servedAt) < f.MinInterval {
		return true
	}
	f.servedAt = time.Now()
	return false
}

func (f *activeFaults) baseFee() *big.Int { return cmp.Or(f.GasPrice, big.NewInt(defaultBaseFee)) }

// shortenPage returns calldata with its `limit` argument lowered to MaxPage, if it has one.
// Every paged view takes only one-word arguments.
func (f *activeFaults) shortenPage(to common.Address, data []byte) []byte {
	if f.MaxPage <= 0 {
		return data
	}
	key, pinned := manifest.KeyAt(to)
	if !pinned {
		return data
	}
	method, err := contract.Of(key).ABI().MethodById(data)
	if err != nil || len(data) < 4+32*len(method.Inputs) {
		return data
	}
	data = slices.Clone(data)
	for i, input := range method.Inputs {
		word, most := data[4+32*i:][:32], big.NewInt(f.MaxPage)
		if input.Name == "limit" && new(big.Int).SetBytes(word).Cmp(most) > 0 {
			most.FillBytes(word)
		}
	}
	return data
}

func (c *Chain) activeFaults() *activeFaults {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.faults
}

// SetFaults replaces all faults. Those that live in the state, or in headers, take one block.
func (c *Chain) SetFaults(next control.Faults) error {
	if err := next.Check(); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	previous := c.faults
	c.faults = activate(next)
	calls, changed := c.settingsFor(previous.Faults, next), codeToChange(previous.Faults, next)
	if len(calls)+len(changed) > 0 || !same(previous.GasPrice, next.GasPrice) {
		err := c.mine(func(b *block) error {
			for _, address := range changed {
				code := slices.Clone(c.world.accounts[address].code)
				code[len(code)-1] ^= 1
				c.setCode(b, address, code)
			}
			return c.run(b, calls...)
		})
		if err != nil {
			c.faults = previous
			return err
		}
	}
	close(previous.replaced)
	c.updateFeeds()
	return nil
}

// codeToChange returns the contracts that exactly one of the two sets of faults names.
func codeToChange(previous, next control.Faults) []common.Address {
	var changed []common.Address
	for _, pinned := range manifest.Sandbox().Contracts {
		if slices.Contains(previous.ChangedCode, pinned.Key) != slices.Contains(next.ChangedCode, pinned.Key) {
			changed = append(changed, pinned.Address)
		}
	}
	return changed
}

// settingsFor returns the operator's calls that take the models from one set of faults to the next.
func (c *Chain) settingsFor(previous, next control.Faults) []Call {
	var calls []Call
	if !same(previous.EscrowFee, next.EscrowFee) {
		for _, escrow := range escrows {
			fee := cmp.Or(next.EscrowFee, big.NewInt(escrow.fee))
			calls = append(calls, Operate(escrow.key.Address(), "setFee(uint256,address)", fee, FeeRecipient))
		}
	}
	if previous.PortalPaused != next.PortalPaused {
		for _, bridge := range manifest.Sandbox().Bridges {
			calls = append(calls, Operate(bridge.Key.Address(), "setPaused(bool)", next.PortalPaused))
		}
	}
	if previous.Oracle.Down != next.Oracle.Down || previous.Oracle.Stale != next.Oracle.Stale {
		calls = append(calls, Operate(manifest.Sandbox().Oracle, "setCondition(bool,bool)", next.Oracle.Down, next.Oracle.Stale))
	}
	if !same(previous.Oracle.Factor, next.Oracle.Factor) {
		calls = append(calls, postRates(next.Oracle.Skew(c.prices))...)
	}
	return calls
}

// same compares two optional numbers.
func same[T any, Number interface {
	*T
	Cmp(*T) int
}](a, b Number) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Cmp(b) == 0
}
