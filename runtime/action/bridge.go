package action

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/portal"
)

// PrivacyBridge converts between a token and its private twin.
var PrivacyBridge = describe("privacy_bridge", descriptor{
	traits: Planned | Converts, permission: "use the Privacy Portal", rank: 7,
	complete: namesRoute,
	target:   func(in Intent) manifest.Key { return in.conversion().Bridge.Key },
	pair: func(in Intent) []*manifest.Asset {
		from, to := in.conversion().Assets()
		return []*manifest.Asset{from, to}
	},
	slots: func(in Intent) []Slot {
		return []Slot{{Name: BridgeAmount, Label: "Amount to convert", Asset: in.pair()[0], spent: true}}
	},
	read: func(b *node.Batch, in Intent, f *Facts) {
		f.Bridges[in.conversionKey()] = portal.Read(b, in.conversion())
	},
	pin: pinPortalFee, recipe: (*recipe).bridge, requote: requote, settle: settlement.conversion,
})

func namesRoute(in Intent) bool {
	if in.Route == nil {
		return false
	}
	_, known := portal.Find(in.Route.Pair)
	return known && (in.Route.Direction == portal.Shield || in.Route.Direction == portal.Unshield)
}

func (in Intent) conversion() portal.Conversion {
	bridge, _ := portal.Find(in.Route.Pair)
	c := portal.Conversion{Bridge: bridge, Direction: in.Route.Direction, Wallet: in.Wallet}
	if units := in.Amounts[BridgeAmount]; inRange(units) {
		c.Amount = units
	}
	return c
}

func (in Intent) conversionKey() string {
	c := in.conversion()
	return fmt.Sprintf("%s %s %s", c.Bridge.Pair, c.Direction, c.Amount)
}

func pinPortalFee(in *Intent, facts *Facts) {
	if status := facts.Bridges[in.conversionKey()]; in.MaxFee == nil && status != nil && status.Quote != nil {
		in.MaxFee, in.FeeRecipient = feeCeiling(in.conversion(), status.Quote.Fee), status.FeeRecipient
	}
}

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
	c, status := r.conversion(), r.facts.Bridges[r.conversionKey()]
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
		e.Fee = amount.Min(r.MaxFee, feeCeiling(c, quoted))
	}
	from, to := c.Assets()
	r.name("Shield", "", "Convert %s to %s", from, to)
	if c.Direction == portal.Unshield {
		r.button("Unshield", "")
	}
	e.Route, e.Receives = &Route{c.Bridge.Pair, c.Direction}, []Leg{{Asset: to, Amount: c.Amount}}
	r.term("Portal fee now", manifest.COTI().Exact(quoted))
	if c.FeeFromAmount() {
		e.Receives[0].Amount, e.Uncapped = new(big.Int).Sub(c.Amount, e.Fee), true
		r.warn("The fee comes out of the amount. This bridge cannot cap it, so it is checked just before signing.")
	}
	r.disclose("The wallet and the amount are public.")
	method, args, value := c.Call(*status.Quote)
	return r.callWith(value, method, privateGas, args...)
}

// requote checks the bridge before every step, and rewrites the step if it is the Call.
func requote(b *node.Batch, part Part, step *Step) func() error {
	c := part.Intent.conversion()
	status := portal.Read(b, c)
	return func() (err error) {
		switch problems := status.Problems(c); {
		case len(problems) > 0:
			return fault.New(fault.StaleState, "%s", problems[0]).Then(prepareAgain)
		case status.Quote.Fee.Cmp(part.Effects.Fee) > 0:
			return feeChanged("the Portal's fee")
		case status.Quote.Fee.Sign() > 0 && status.FeeRecipient != part.Effects.FeeRecipient:
			return feeChanged("the fee's recipient")
		case step.Role != Call:
			return nil
		}
		method, args, value := c.Call(*status.Quote)
		step.Value = value
		step.Data, err = contract.Of(c.Bridge.Key).Pack(method, args...)
		return err
	}
}

func (s settlement) conversion(outcome *Outcome) error {
	c := s.Intent.conversion()
	if len(s.Effects.Receives) != 1 || len(s.Steps) == 0 {
		return errors.New("the part is not a conversion")
	}
	got := s.Effects.Receives[0]
	if c.Bridge.Kind == manifest.WispBridge {
		// This bridge's events are unknown, and it converts one for one or reverts.
		got.Amount = cmp.Or(s.arrived(got.Asset), c.Amount)
	} else if got.Amount = s.converted(c); got.Amount == nil {
		return errors.New("the bridge reported no conversion")
	}
	outcome.Received, outcome.Fee = []Leg{got}, s.Steps[len(s.Steps)-1].Value
	if c.FeeFromAmount() {
		outcome.Fee = new(big.Int).Sub(c.Amount, got.Amount)
	}
	outcome.Shortfall = shortfall(c.Amount, s.Effects.Receives[0].Amount, c.Amount, got.Amount, false)
	return nil
}

// converted returns what the bridge says that it paid the wallet, or nil.
func (s settlement) converted(c portal.Conversion) *big.Int {
	name := "Withdraw"
	if c.Direction == portal.Shield {
		name = "Deposit"
	}
	events, _ := contract.Events[struct {
		User      common.Address
		NetAmount *big.Int
	}](contract.Of(c.Bridge.Key), name, s.logs)
	for _, event := range events {
		if event.User == s.Intent.Wallet {
			return event.NetAmount
		}
	}
	return nil
}
