// Package portal reads the Privacy Portal's bridges, and says whether a conversion
// between a public asset and its private twin would go through.
package portal

import (
	"errors"
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
)

// The two directions.
const (
	Shield   = "public-to-private"
	Unshield = "private-to-public"
)

// Conversion is one use of a bridge. To read a status, all but Bridge may be left out.
type Conversion struct {
	Bridge    manifest.Bridge
	Direction string
	Amount    *big.Int
	Wallet    common.Address
}

// Find returns the bridge of a pair, which is the same on both networks.
func Find(pair string) (manifest.Bridge, bool) { return manifest.Mainnet().Bridge(pair) }

// Assets returns what the conversion takes and what it gives.
func (c Conversion) Assets() (from, to *manifest.Asset) {
	if c.Direction == Unshield {
		return c.Bridge.Private, c.Bridge.Public
	}
	return c.Bridge.Public, c.Bridge.Private
}

// FeeFromAmount reports whether the fee comes out of the amount instead of on top of it.
func (c Conversion) FeeFromAmount() bool { return c.Bridge.Kind == manifest.NativeBridge }

// Call returns the bridge's function, its arguments and the value to send under a quote.
func (c Conversion) Call(q Quote) (method string, args []any, value *big.Int) {
	args = []any{c.Amount, q.CotiLastUpdated, q.TokenLastUpdated}
	switch {
	case c.FeeFromAmount() && c.Direction == Shield:
		return "deposit", args[1:], c.Amount
	case c.FeeFromAmount():
		return "withdraw", args, new(big.Int)
	case c.Direction == Shield:
		return "deposit", args, q.Fee
	}
	return "withdraw", args, q.Fee
}

// Quote is a fee in wei of COTI, which holds until the oracle's next update.
type Quote struct {
	Fee              *big.Int `json:"fee"`
	CotiLastUpdated  *big.Int `json:"cotiLastUpdated"`
	TokenLastUpdated *big.Int `json:"tokenLastUpdated"`
	BlockTimestamp   *big.Int `json:"blockTimestamp"`
}

// Status is what a bridge says of a conversion. What the conversion leaves open is nil.
type Status struct {
	// Mismatched is set when the bridge names other tokens than the manifest.
	Mismatched     bool           `json:"mismatched,omitempty"`
	Paused         bool           `json:"paused,omitempty"`
	DepositEnabled bool           `json:"depositEnabled"`
	PublicAmounts  bool           `json:"publicAmounts"`
	Blacklisted    bool           `json:"blacklisted,omitempty"`
	FeeRecipient   common.Address `json:"feeRecipient"`
	Min            *big.Int       `json:"min,omitempty"`
	Max            *big.Int       `json:"max,omitempty"`
	// Reserve is what the bridge can pay out, and Liability what an official one owes.
	Reserve   *big.Int `json:"reserve,omitempty"`
	Liability *big.Int `json:"liability,omitempty"`
	// Quote is also nil when the bridge refuses to give one, as it does on a stale oracle.
	Quote *Quote `json:"quote,omitempty"`
}

// Read queues the reads of a conversion. The status is filled in once the batch is read.
func Read(b *node.Batch, c Conversion) *Status {
	s, bridge := &Status{}, contract.Of(c.Bridge.Key)
	s.readTokens(b, c.Bridge)
	node.View[bool](b, bridge, "paused").Into(&s.Paused)
	node.View[bool](b, bridge, "isDepositEnabled").Into(&s.DepositEnabled)
	node.View[bool](b, contract.Token(c.Bridge.Private), "publicAmountsEnabled").Into(&s.PublicAmounts)
	node.View[common.Address](b, bridge, "feeRecipient").Into(&s.FeeRecipient)
	if c.Wallet != (common.Address{}) {
		node.View[bool](b, bridge, "blacklisted", c.Wallet).Into(&s.Blacklisted)
	}
	if c.Direction == "" {
		return s
	}
	noun := "Deposit"
	if c.Direction == Unshield {
		noun = "Withdraw"
		s.readReserve(b, c.Bridge)
	}
	node.View[*big.Int](b, bridge, "min"+noun+"Amount").Into(&s.Min)
	node.View[*big.Int](b, bridge, "max"+noun+"Amount").Into(&s.Max)
	if c.Amount != nil {
		readQuote(b, c, "estimate"+noun+"Fee").Into(&s.Quote)
	}
	return s
}

func (s *Status) readTokens(b *node.Batch, bridge manifest.Bridge) {
	expect := func(getter string, asset *manifest.Asset) {
		named := node.View[common.Address](b, contract.Of(bridge.Key), getter)
		b.After(func() error {
			address, err := named.Get()
			s.Mismatched = s.Mismatched || address != asset.Address
			return err
		})
	}
	if bridge.Kind == manifest.NativeBridge {
		expect("privateCoti", bridge.Private)
		return
	}
	expect("token", bridge.Public)
	expect("privateToken", bridge.Private)
}

func (s *Status) readReserve(b *node.Batch, bridge manifest.Bridge) {
	c := contract.Of(bridge.Key)
	switch bridge.Kind {
	case manifest.WispBridge:
		node.View[*big.Int](b, c, "publicReserve").Into(&s.Reserve)
		return
	case manifest.NativeBridge:
		node.View[*big.Int](b, c, "getBridgeBalance").Into(&s.Reserve)
	default:
		node.View[*big.Int](b, contract.Token(bridge.Public), "balanceOf", c.Address).Into(&s.Reserve)
	}
	node.View[*big.Int](b, c, "totalUserLiability").Into(&s.Liability)
}

func readQuote(b *node.Batch, c Conversion, method string) node.Result[*Quote] {
	bridge := contract.Of(c.Bridge.Key)
	quoted := node.View[Quote](b, bridge, method, c.Amount)
	var flat node.Result[*big.Int]
	if c.Bridge.Kind == manifest.WispBridge {
		flat = node.View[*big.Int](b, bridge, "nativeCotiFee")
	}
	return node.Derive(b, func() (*Quote, error) {
		quote, err := quoted.Get()
		if _, reverted := node.Reverted(err); reverted {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		switch c.Bridge.Kind {
		case manifest.NativeBridge:
			quote.TokenLastUpdated = quote.CotiLastUpdated
		case manifest.WispBridge:
			if fee, err := flat.Get(); err != nil {
				return nil, err
			} else if fee.Cmp(quote.Fee) != 0 {
				return nil, fault.New(fault.Provider, "the WISP bridge quotes another fee than its flat fee").Then("Try again later.")
			}
		}
		return &quote, nil
	})
}

// Validate refuses a stored status that lacks what Read always gives with a quote.
func (s *Status) Validate() error {
	unusable := func(n *big.Int) bool { return n == nil || n.Sign() < 0 || n.BitLen() > 256 }
	if s == nil || s.Quote != nil && (unusable(s.Quote.Fee) || unusable(s.Quote.CotiLastUpdated) || unusable(s.Quote.TokenLastUpdated)) {
		return errors.New("the bridge's status is incomplete")
	}
	return nil
}

// Problems says, in our own words, why the conversion would not go through.
func (s *Status) Problems(c Conversion) []string {
	var problems []string
	note := func(found bool, problem string) {
		if found {
			problems = append(problems, problem)
		}
	}
	note(s.Mismatched, "the bridge names other tokens than the verified pair")
	note(s.Paused, "the bridge is paused")
	note(!s.DepositEnabled && c.Direction != Unshield, "the bridge takes no deposits at present")
	note(!s.PublicAmounts, c.Bridge.Private.Symbol+" has public amounts switched off, which the bridge needs")
	note(s.Blacklisted, "the bridge refuses this wallet")
	if c.Amount == nil || c.Direction == "" {
		return problems
	}
	from, _ := c.Assets()
	if below(c.Amount, s.Min) {
		problems = append(problems, "the amount is below the bridge's minimum of "+from.Exact(s.Min))
	}
	if below(s.Max, c.Amount) {
		problems = append(problems, "the amount is above the bridge's maximum of "+from.Exact(s.Max))
	}
	if s.Quote == nil {
		return append(problems, "the bridge gives no fee quote, most likely because its price oracle is stale")
	}
	payout := c.Amount
	if c.FeeFromAmount() {
		payout = new(big.Int).Sub(c.Amount, s.Quote.Fee)
	}
	note(payout.Sign() <= 0, "the amount must exceed the fee of "+manifest.COTI().Exact(s.Quote.Fee)+", which comes out of it")
	note(below(s.Reserve, payout) || below(s.Liability, c.Amount), "the bridge does not hold enough to pay this out")
	return problems
}

func below(a, b *big.Int) bool { return a != nil && b != nil && a.Cmp(b) < 0 }
