package policy

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/order"
	"chainwhisper/signer/owner"
)

// The fields that are not limits or bands.
const (
	expiryField  = "expiresAt"
	privateField = "agentVisiblePrivateAmounts"
	expiryLayout = "2006-01-02 15:04"
)

// Draft is a policy that waits for the owner. It does not change: Revise returns another.
type Draft struct {
	terms   Terms
	context Context
	// withConsent and withoutConsent are the proposal, resolved both ways.
	withConsent, withoutConsent Terms
	suggested                   map[limit]bool
	consentAsked                bool
	// ownersOwn is set when no agent proposed it.
	ownersOwn bool
}

// Terms returns what approving the draft would grant.
func (d Draft) Terms() Terms { return d.terms }

func (d Draft) proposed(private bool) Terms {
	if private {
		return d.withConsent.editable()
	}
	return d.withoutConsent.editable()
}

// broadest returns the most that the owner can make of the draft.
func (d Draft) broadest() Terms {
	t := d.proposed(d.consentAsked || d.ownersOwn)
	for l := range d.suggested {
		delete(t.Limits, l)
	}
	if d.ownersOwn {
		t.ExpiresAt = t.StartsAt.Add(t.longest())
	}
	return t
}

func (d Draft) fields() []owner.Field {
	t := d.terms
	fields := []owner.Field{{Name: expiryField, Label: "Ends", Unit: "local time", Value: d.expiryText()}}
	for _, l := range t.shownLimits() {
		fields = append(fields, owner.Field{Name: l.String(), Label: l.rule().label, Unit: l.unit().symbol, Value: l.unit().format(t.Limits[l])})
	}
	for _, band := range t.Bands {
		fields = append(fields, t.bandFields(band)...)
	}
	if d.consentAsked || d.ownersOwn {
		fields = append(fields, owner.Field{Name: privateField, Label: "Let the agent choose and read private amounts", Toggle: true, Value: strconv.FormatBool(t.Private)})
	}
	return fields
}

func (d Draft) expiryText() string {
	return d.terms.ExpiresAt.In(d.context.Now.Location()).Format(expiryLayout)
}

// Revise returns the draft with the owner's values; a field that is left out stays as it
// is. What the agent wrote can only be narrowed. What a preset or a default supplied can
// move either way. An error's text tells the owner what to correct.
func (d Draft) Revise(values owner.Values) (Draft, error) {
	next := d
	next.terms = d.terms.editable()
	for _, field := range d.fields() {
		text, given := values[field.Name]
		if text = strings.TrimSpace(text); !given || text == field.Value {
			continue
		}
		if err := next.edit(field.Name, text); err != nil {
			if field.Unit != "" {
				field.Label += " (" + field.Unit + ")"
			}
			return Draft{}, fault.Invalid(field.Name, "%q %v", field.Label, err)
		}
	}
	next.followConsent(d.terms.Private)
	for _, band := range next.terms.Bands {
		if band.Max != nil && band.Min.Cmp(band.Max) > 0 {
			return Draft{}, fault.Invalid(bandField(band.Pair, "min"), "the lowest price for selling %s is above the highest", band.Pair)
		}
	}
	if err := next.terms.within(d.broadest()); err != nil {
		return Draft{}, err
	}
	return next, nil
}

// edit takes one field's text. Its errors are fit to follow the field's label.
func (d *Draft) edit(name, text string) (err error) {
	t := &d.terms
	switch name {
	case expiryField:
		return d.editExpiry(text)
	case privateField:
		if t.Private, err = strconv.ParseBool(text); err != nil {
			return errors.New("must be true or false")
		}
		return nil
	}
	for i, band := range t.Bands {
		switch name {
		case bandField(band.Pair, "min"):
			t.Bands[i].Min, err = t.parseBound(band.Pair, text)
			return err
		case bandField(band.Pair, "max"):
			t.Bands[i].Max, err = t.parseBound(band.Pair, text)
			return err
		}
	}
	var l limit
	if err := l.UnmarshalText([]byte(name)); err != nil {
		return err
	}
	t.Limits[l], err = l.parse(text)
	return err
}

func (d *Draft) editExpiry(text string) error {
	end, err := time.ParseInLocation(expiryLayout, text, d.context.Now.Location())
	switch {
	case err != nil:
		return errors.New("must be a date and time such as " + d.expiryText())
	case !end.After(d.terms.StartsAt) || !end.After(d.context.Now):
		return errors.New("must be after the start, and in the future")
	case end.Sub(d.terms.StartsAt) > d.terms.longest():
		return errors.New("must be within " + spanText(d.terms.longest()) + " of the start")
	}
	d.terms.ExpiresAt = end.UTC()
	return nil
}

// followConsent moves the preset's untouched figures with the consent: one that was worked
// out from a private balance would otherwise tell the agent that balance.
func (d *Draft) followConsent(before bool) {
	from, to := d.withConsent.Limits, d.withoutConsent.Limits
	switch {
	case d.terms.Private && !before:
		from, to = to, from
	case d.terms.Private, !before && !d.consentAsked:
		return
	}
	for l, value := range d.terms.Limits {
		if value.Cmp(from[l]) == 0 {
			d.terms.Limits[l] = to[l]
		}
	}
}

func bandField(pair Pair, end string) string {
	return end + "Price " + pair.Sell.Symbol + ">" + pair.Buy.Symbol
}

// quoted returns a pair's rate the way up that the policy names its market.
func (t Terms) quoted(pair Pair, value *big.Rat) order.Rate {
	if t.Scope.isBuying(pair) {
		return pair.at(value).Per(pair.Buy)
	}
	return pair.at(value)
}

func (t Terms) bandFields(band Band) []owner.Field {
	worst, best := "Sell %s at no less than", "Sell %s at no more than"
	if t.Scope.isBuying(band.Pair) {
		worst, best = "Buy %s at no more than", "Buy %s at no less than"
	}
	field := func(end, label string, bound *big.Rat) owner.Field {
		rate := t.quoted(band.Pair, bound)
		f := owner.Field{Name: bandField(band.Pair, end), Label: fmt.Sprintf(label, rate.Base), Unit: rate.Unit()}
		if bound.Sign() > 0 {
			f.Value = priceText(rate.Value())
		}
		return f
	}
	fields := []owner.Field{field("min", worst, band.Min)}
	if band.Max != nil {
		fields = append(fields, field("max", best, band.Max))
	}
	return fields
}

func (t Terms) parseBound(pair Pair, text string) (*big.Rat, error) {
	value, err := parsePrice(text)
	if err != nil {
		return nil, err
	}
	return t.quoted(pair, value).Value(), nil // Turning a price twice gives it back.
}

// priceText is exact: a decimal where there is one, and else a fraction.
func priceText(value *big.Rat) string {
	if places, exact := value.FloatPrec(); exact && places <= amount.PricePlaces {
		return value.FloatString(places)
	}
	return value.RatString()
}

// parsePrice reads a positive decimal, or a fraction of two.
func parsePrice(text string) (*big.Rat, error) {
	value := big.NewRat(1, 1)
	for i, part := range strings.SplitN(text, "/", 2) {
		number, err := amount.ParseDecimal(strings.TrimSpace(part))
		switch {
		case err != nil:
			return nil, err
		case number.Sign() == 0:
			return nil, errors.New("must be above zero")
		case i > 0:
			number.Inv(number)
		}
		value.Mul(value, number)
	}
	return value, nil
}

// shownLimits puts the limits in the order in which people read them: spending first, asset by asset.
func (t Terms) shownLimits() []limit {
	var shown []limit
	for _, asset := range t.assets() {
		for _, m := range spendMeasures {
			shown = append(shown, m.of(asset))
		}
	}
	for _, m := range []measure{dailyLoss, worstPrice, openOrders, actionsPerMinute, actions, nativeValuePerAction, nativeValueCumulative, networkFeePerAction, networkFeeCumulative} {
		shown = append(shown, m.limit())
	}
	return slices.DeleteFunc(shown, func(l limit) bool { return t.Limits[l] == nil })
}
