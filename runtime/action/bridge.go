package action

import (
	"fmt"
	"math/big"
	"slices"

	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/portal"
)

// feeHeadroomBps lets an authorisation outlive an ordinary update of the oracle.
const feeHeadroomBps = 500

// feeCeiling returns the most fee to authorise for a quote. The WISP bridge's is flat.
func feeCeiling(c portal.Conversion, quoted *big.Int) *big.Int {
	ceiling := amount.MulDivCeil(quoted, big.NewInt(basisPointsAll+feeHeadroomBps), big.NewInt(basisPointsAll))
	if c.Bridge.Kind == manifest.WispBridge || c.FeeFromAmount() && ceiling.Cmp(c.Amount) >= 0 {
		return quoted
	}
	return ceiling
}

func (r *recipe) bridge() error {
	c, _ := r.conversion()
	status := r.facts.Bridges[conversionKey(c)]
	if status.Validate() != nil {
		return incompleteFacts()
	}
	if problems := status.Problems(c); len(problems) > 0 {
		return r.outdated(fault.New(fault.Unsupported, "%s", problems[0]).Then("See chainwhisper_privacy_bridge_status."))
	}
	quoted := status.Quote.Fee
	if err := r.charge(quoted, status.FeeRecipient); err != nil {
		return err
	}
	e := &r.effects
	if quoted.Sign() > 0 {
		e.Fee = slices.MinFunc([]*big.Int{r.MaxFee, feeCeiling(c, quoted)}, (*big.Int).Cmp)
	}
	from, to := c.Assets()
	e.Title, e.Verb, e.Route = fmt.Sprintf("Convert %s to %s", from, to), "Shield", &Route{c.Bridge.Pair, c.Direction}
	if c.Direction == portal.Unshield {
		e.Verb = "Unshield"
	}
	e.Receives = []Leg{{Asset: to, Amount: c.Amount}}
	r.term("Portal fee now", manifest.COTI().Exact(quoted))
	if c.FeeFromAmount() {
		e.Receives[0].Amount, e.Uncapped = new(big.Int).Sub(c.Amount, e.Fee), true
		r.warn("The fee comes out of the amount. This bridge cannot cap it, so it is checked just before signing.")
	}
	r.disclose("The wallet and the amount are public.")
	method, args, value := c.Call(*status.Quote)
	return r.callWith(value, method, privateGas, args...)
}
