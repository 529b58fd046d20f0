package policy

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/price"
	"chainwhisper/signer/policy/proposal"
	"chainwhisper/signer/store"
)

// Request is one operation, which may be a batch, put to one policy.
type Request struct {
	Use
	OperationID   string
	OperationHash common.Hash
	Parts         []action.Part
	// NetworkFee is the most that all the steps may cost in gas, in wei.
	NetworkFee *big.Int
	Prices     *price.Snapshot
	// OpenOrders counts those of Orders that are still open or paused. Count them in the
	// same transaction, taking any that the last chain read did not cover as open.
	// Orders that reserved operations have yet to open are counted here already.
	OpenOrders int
	// RepeatOf is the id of a pending operation with the same terms, or "".
	RepeatOf string
}

// Decide is a dry run: it changes nothing. It judges no amount that is hidden from the
// agent or that the owner has yet to type, and the verdict says so.
func Decide(tx *store.Tx, r Request) (proposal.Verdict, error) {
	d, err := decide(tx, r, true)
	if d == nil {
		return proposal.Verdict{}, err
	}
	return proposal.Verdict{Undecided: d.hides, Exit: d.exits}, nil
}

// decision is a request under test.
type decision struct {
	Request
	policy Policy
	terms  Terms
	usage  usage
	market market
	dry    bool
	// exits is set when every part is an exit, and hides when any has a secret amount.
	exits, hides bool
	// hiddenStock is set when a part requotes a hidden stock that no budget has counted.
	hiddenStock bool
	// charge is what the agent may know the request to cost; padding is the part of it that is not real.
	charge, padding amounts
	// secretSpends has the true totals of the assets in which something secret is spent.
	secretSpends amounts
	// opens counts the orders opened, and positions says what each part leaves standing.
	opens     int
	positions []position
}

// decide runs every test that depends on public facts before any that depends on a secret,
// so that a secret can change the answer in only one way. It returns no decision with an error,
// nor for a request that already holds its reservation.
func decide(tx *store.Tx, r Request, dry bool) (*decision, error) {
	if err := r.validate(); err != nil {
		return nil, err
	}
	if known, err := r.alreadyReserved(tx, dry); known || err != nil {
		return nil, err
	}
	p, err := Usable(tx, r.Use)
	if err != nil {
		return nil, err
	}
	d := &decision{Request: r, policy: p, terms: p.Terms, market: market{r.Prices, r.Now}, dry: dry}
	d.exits = !slices.ContainsFunc(r.Parts, func(part action.Part) bool { return !isExit(part) })
	if d.usage, err = loadUsage(tx, p.ID, r.Now); err != nil {
		return nil, err
	}
	own, err := Orders(tx, p.ID)
	if err := cmp.Or(err, d.spendForeignStock(tx)); err != nil {
		return nil, err
	}
	if err := d.checkScope(); err != nil {
		return nil, err
	}
	d.measure(own)
	if err := d.checkLimits(); err != nil {
		return nil, err
	}
	if d.isProbing() {
		return nil, p.withheld(nil)
	}
	if d.hides && !dry {
		// Every failure looks the same to the agent.
		if cause := d.checkSecrets(); cause != nil {
			return nil, p.withheld(cause)
		}
	}
	return d, nil
}

// isExit does not take the flag's word for it.
func isExit(part action.Part) bool {
	e := part.Effects
	adds := slices.ContainsFunc(e.Spends, func(leg action.Leg) bool { return leg.Amount == nil || leg.Amount.Sign() != 0 })
	return e.Exit && e.Kind.Has(action.Manages|action.Edits) && !e.Opens && !adds && nativeValue(part).Sign() == 0
}

func nativeValue(part action.Part) *big.Int {
	sum := new(big.Int)
	for _, step := range part.Steps {
		if step.Value != nil {
			sum.Add(sum, step.Value)
		}
	}
	return sum
}

// legs returns every amount of a part that a policy looks at.
func legs(e action.Effects) []action.Leg {
	all := slices.Clone(e.Spends)
	for _, t := range e.Trades {
		all = append(all, t.Sell, t.Buy, t.Exposure)
	}
	return all
}

func (r Request) validate() error {
	negative := func(value *big.Int) bool { return value != nil && value.Sign() < 0 }
	badLeg := func(leg action.Leg) bool { return leg.Asset == nil || negative(leg.Amount) }
	badStep := func(step action.Step) bool { return negative(step.Value) }
	badPart := func(part action.Part) bool {
		e := part.Effects
		return e.Fee == nil || negative(e.Fee) || slices.ContainsFunc(legs(e), badLeg) || slices.ContainsFunc(part.Steps, badStep)
	}
	if len(r.Parts) == 0 || r.NetworkFee == nil || negative(r.NetworkFee) || r.OpenOrders < 0 || slices.ContainsFunc(r.Parts, badPart) {
		return fault.New(InvalidExposure, "the action's effects are malformed").Then("Plan the action again.")
	}
	return nil
}

// isSecret reports whether nothing that the agent is told may depend on a leg's amount.
func (d *decision) isSecret(leg action.Leg) bool {
	return leg.Confidential && (!d.terms.Private || d.dry && leg.Amount == nil)
}

func (d *decision) hasSecretRate(t action.Trade) bool { return d.isSecret(t.Sell) || d.isSecret(t.Buy) }
