package ledger

import (
	"math/big"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
)

// Fill is an order.Fill with its time.
type Fill struct {
	Order order.ID
	// Maker is set when another filled the wallet's order.
	Maker        bool
	Counterparty common.Address
	// A leg's Amount is nil where it is not known. A Confidential one must not reach an agent.
	Paid, Received action.Leg
	Time           time.Time
	Transaction    common.Hash

	log contract.Log
}

// Known reports whether both amounts are known.
func (f Fill) Known() bool { return f.Paid.Amount != nil && f.Received.Amount != nil }

// Fills returns the wallet's fills, oldest first. With the zero key, confidential amounts are nil.
func (h *History) Fills(key coti.Key) (fills []Fill, _ error) {
	read, err := h.trail.Fills(key)
	if err != nil {
		return nil, err
	}
	for _, f := range read {
		fills = append(fills, Fill{f.Order, f.Maker, f.Counterparty, action.LegOf(f.Paid), action.LegOf(f.Received), h.timeOf(f.Log), f.Log.TxHash, f.Log})
	}
	return fills, nil
}

// Fees returns the protocol fees that the wallet has paid since a time, in wei of COTI. Gas is not among them.
func (h *History) Fees(since time.Time) (*big.Int, error) {
	total := new(big.Int)
	for _, log := range h.trail.Logs {
		if !order.OpeningEvents.Has(log) || log.Party(2) != h.Wallet || h.timeOf(log).Before(since) {
			continue
		}
		fee, err := order.FeePaid(log)
		if err != nil {
			return nil, err
		}
		total.Add(total, fee)
	}
	return total, nil
}

// Method says how Profit works, for whoever is shown its figures.
const Method = "First in, first out over all of the wallet's ChainWhisper fills in verified assets. " +
	"USDC.e and USDT count as 1 USD, and a private token as its public twin. " +
	"Profit is realised on a sale for those dollars; a trade between two other assets carries the cost over. " +
	"What was not bought here has no cost basis and is listed apart. Fees and gas are not deducted."

// Performance is the outcome of the fills in a period. It is confidential if any of its fills' legs was.
type Performance struct {
	// Realised is in USD, and Steps is how it came about.
	Realised *big.Rat
	Steps    []Step
	// Net is what was received less what was paid.
	Net Quantities
	// WithoutBasis is what was sold without a known cost, and so counts as neither profit nor loss.
	WithoutBasis Quantities
	// Fills counts the period's fills, and LeftOut those among them that have an unknown amount.
	Fills, LeftOut int
	// LeftOutBefore counts earlier fills with an unknown amount, which the cost basis lacks.
	LeftOutBefore int
}

// Step is the running total of realised profit just after a fill.
type Step struct {
	Time     time.Time
	Realised *big.Rat
}

// Quantity is a signed number of whole tokens.
type Quantity struct {
	Asset *manifest.Asset
	Whole *big.Rat
}

// Quantities has one entry for each asset, in order of first appearance.
type Quantities []Quantity

func (q *Quantities) add(asset *manifest.Asset, whole *big.Rat) {
	if i := slices.IndexFunc(*q, func(entry Quantity) bool { return entry.Asset.Is(asset) }); i >= 0 {
		(*q)[i].Whole.Add((*q)[i].Whole, whole)
	} else if whole.Sign() != 0 {
		*q = append(*q, Quantity{asset, new(big.Rat).Set(whole)})
	}
}

// Profit applies Method, exactly. It takes all of a wallet's fills, oldest first, because
// those before since give the cost of what was sold after it.
func Profit(fills []Fill, since time.Time) Performance {
	p, unsold := Performance{Realised: new(big.Rat)}, inventory{}
	for _, fill := range fills {
		earlier := fill.Time.Before(since)
		switch {
		case earlier && fill.Known():
			unsold.trade(fill)
		case earlier:
			p.LeftOutBefore++
		case fill.Known():
			realised, withoutBasis := unsold.trade(fill)
			p.Fills++
			p.Realised = new(big.Rat).Add(p.Realised, realised)
			p.Steps = append(p.Steps, Step{fill.Time, p.Realised})
			p.Net.add(fill.Paid.Asset, new(big.Rat).Neg(whole(fill.Paid)))
			p.Net.add(fill.Received.Asset, whole(fill.Received))
			p.WithoutBasis.add(fill.Paid.Asset, withoutBasis)
		default:
			p.Fills++
			p.LeftOut++
		}
	}
	return p
}

func whole(leg action.Leg) *big.Rat { return leg.Asset.Whole(leg.Amount) }

// lot is tokens that were bought together, and the USD that each cost.
type lot struct{ quantity, unitCost *big.Rat }

// inventory holds the unsold lots of each underlying asset, oldest first.
type inventory map[string][]lot

// trade books a fill. It returns the USD realised, and how much of the payment had no basis.
func (unsold inventory) trade(fill Fill) (realised, withoutBasis *big.Rat) {
	paid, received := whole(fill.Paid), whole(fill.Received)
	covered, cost := paid, paid
	if !fill.Paid.Asset.IsDollar() {
		covered, cost = unsold.take(fill.Paid.Asset.Underlying().Symbol, paid)
	}
	realised, withoutBasis = new(big.Rat), new(big.Rat).Sub(paid, covered)
	if covered.Sign() == 0 {
		return realised, withoutBasis
	}
	// Only the share of the proceeds that the covered tokens bought has a basis.
	share := new(big.Rat).Mul(received, new(big.Rat).Quo(covered, paid))
	if fill.Received.Asset.IsDollar() {
		realised.Sub(share, cost)
	} else if symbol := fill.Received.Asset.Underlying().Symbol; share.Sign() > 0 {
		unsold[symbol] = append(unsold[symbol], lot{share, new(big.Rat).Quo(cost, share)})
	}
	return realised, withoutBasis
}

// take removes up to quantity from the oldest lots, and returns how much it found and what that cost.
func (unsold inventory) take(symbol string, quantity *big.Rat) (found, cost *big.Rat) {
	found, cost = new(big.Rat), new(big.Rat)
	for len(unsold[symbol]) > 0 && found.Cmp(quantity) < 0 {
		oldest, taken := &unsold[symbol][0], new(big.Rat).Sub(quantity, found)
		if taken.Cmp(oldest.quantity) >= 0 {
			taken, unsold[symbol] = oldest.quantity, unsold[symbol][1:]
		}
		oldest.quantity = new(big.Rat).Sub(oldest.quantity, taken)
		found.Add(found, taken)
		cost.Add(cost, new(big.Rat).Mul(taken, oldest.unitCost))
	}
	return found, cost
}
