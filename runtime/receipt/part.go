package receipt

import (
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/crypto"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/price"
)

// This file is the only way from an operation's data into a receipt, so it alone decides what is withheld.

// Ask adds a part that nobody authorised.
func (o *Operation) Ask(in action.Intent) error {
	in = in.Redacted()
	if hidesPayment(in) {
		in.MinOutput = nil
	}
	embedded, err := embed(in)
	o.Parts = append(o.Parts, Part{Intent: embedded})
	return err
}

// Authorise records who allowed which parts, made of which facts.
func (o *Operation) Authorise(a Authorisation, facts *action.Facts, parts []action.Part) (err error) {
	o.Authorisation = &Authorisation{By: a.By, At: stamp(a.At), BuiltAt: a.BuiltAt.UTC(), Recipes: a.Recipes}
	for i, part := range parts {
		if err := o.Ask(part.Intent); err != nil {
			return err
		}
		o.Parts[i].Effects, o.Parts[i].Steps = effectsOf(part), stepsOf(part)
	}
	o.Facts, err = embed(facts)
	return err
}

// Settle records what a part did, and its prices against the reference prices.
func (p *Part) Settle(outcome action.Outcome, prices *price.Snapshot) {
	p.Outcome = outcomeOf(outcome)
	p.Prices = p.priced(func(_ int, sell, buy *manifest.Asset) (string, price.Venue) {
		reference, err := prices.Reference(sell, buy)
		if err != nil {
			return "", ""
		}
		return amount.Price(reference.Value), reference.Venue
	})
}

// Total works out the costs, once the parts and transactions are complete.
func (o *Operation) Total() {
	if len(o.Transactions) == 0 {
		o.Costs = nil
		return
	}
	gas, fees := new(big.Rat), new(big.Rat)
	for _, t := range o.Transactions {
		gas.Add(gas, new(big.Rat).Mul(decimal(t.GasPrice), new(big.Rat).SetUint64(t.GasUsed)))
	}
	for _, part := range o.Parts {
		if part.Outcome != nil {
			fees.Add(fees, decimal(part.Outcome.Fee))
		}
	}
	native := manifest.COTI()
	o.Costs = &Costs{Gas: native.Format(amount.Floor(gas)), ProtocolFee: amount.Decimal(fees, native.Decimals)}
}

// hidesPayment reports a confidential payment at a public price, which the least output would give away.
func hidesPayment(in action.Intent) bool {
	return in.Kind.Has(action.Takes) && slices.ContainsFunc(in.Slots(), func(s action.Slot) bool { return s.Confidential }) && in.Order.Hidden()
}

func effectsOf(part action.Part) *Effects {
	e := part.Effects
	shown := &Effects{
		OrderType: e.OrderType, Order: e.Order, Counterparty: e.Counterparty,
		Spends: action.Redact(e.Spends), Receives: action.Redact(e.Receives), Returns: action.Redact(e.Returns),
		MaxFee: manifest.COTI().Format(e.Fee), FeeRecipient: e.FeeRecipient, ExpiresAt: e.ExpiresAt, Unenforced: e.Unenforced,
	}
	if hidesPayment(part.Intent) {
		for i, leg := range e.Receives {
			shown.Receives[i] = action.Redacted{Asset: leg.Asset, Private: true}
		}
	}
	for _, trade := range e.Trades {
		if trade.Standing {
			shown.Offers = append(shown.Offers, Exchange{trade.Sell.Redact(), trade.Buy.Redact()})
		}
	}
	return shown
}

func stepsOf(part action.Part) (steps []Step) {
	for _, step := range part.Steps {
		steps = append(steps, Step{step.Role, step.To, step.Method, manifest.COTI().Format(step.Value), crypto.Keccak256Hash(step.Data)})
	}
	return steps
}

func outcomeOf(outcome action.Outcome) *Outcome {
	shown := &Outcome{
		Paid: action.Redact(outcome.Paid), Received: action.Redact(outcome.Received), Fee: manifest.COTI().Format(outcome.Fee),
		Opened: outcome.Opened, Shortfall: outcome.Shortfall != "",
	}
	if outcome.MessageID != nil {
		shown.MessageID = outcome.MessageID.String()
	}
	return shown
}

// priced works from what the receipt shows, so a price can never give a private amount away.
func (p *Part) priced(referenceOf func(i int, sell, buy *manifest.Asset) (string, price.Venue)) (prices []Price) {
	if p.Outcome == nil {
		return nil
	}
	exchanges := p.Effects.Offers
	if isFill := !p.Effects.Order.IsZero() && len(p.Effects.Receives) > 0; isFill && len(p.Outcome.Paid) > 0 && len(p.Outcome.Received) > 0 {
		exchanges = []Exchange{{p.Outcome.Paid[0], p.Outcome.Received[0]}}
	}
	for _, e := range exchanges {
		sold, bought := decimal(e.Sell.Amount), decimal(e.Buy.Amount)
		if sold.Sign() == 0 || bought.Sign() == 0 {
			continue
		}
		rate := bought.Quo(bought, sold)
		next := Price{Sell: e.Sell.Asset, Buy: e.Buy.Asset, Rate: amount.Price(rate)}
		next.Reference, next.Venue = referenceOf(len(prices), next.Sell, next.Buy)
		if reference := decimal(next.Reference); reference.Sign() > 0 {
			gain := rate.Sub(rate, reference)
			next.VersusReference = amount.Percent(gain.Quo(gain, reference))
		}
		prices = append(prices, next)
	}
	return prices
}

// decimal reads a number of a receipt, or zero where there is none.
func decimal(text string) *big.Rat {
	value, err := amount.ParseDecimal(text)
	if err != nil {
		return new(big.Rat)
	}
	return value
}
