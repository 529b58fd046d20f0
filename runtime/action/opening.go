package action

import (
	"crypto/rand"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/secret"
)

// What becomes public, by route.
const (
	allPublic      = "The wallet, both assets and both amounts are public."
	operatorReads  = "The escrow's operator can probably read the private amounts."
	lastExpiry     = 253_402_300_799 // the end of the year 9999
	maxMinFillBps  = 5000
	basisPointsAll = 10_000
)

// opening is a one-off order that a create, a counter or an edit opens.
type opening struct {
	offer, request Leg
	access         order.Access
	taker          common.Address
	// parent is the order that a counter's payload names.
	parent order.ID
}

func openingSlots(in Intent) []Slot {
	pair, escrow := in.pair(), in.target()
	confidential := func(asset *manifest.Asset) bool {
		return escrow == manifest.PrivateEscrow || escrow == manifest.DirectEscrow && asset.IsPrivate()
	}
	return []Slot{
		{Name: OfferAmount, Label: "Amount to offer", Asset: pair[0], Confidential: confidential(pair[0]), spent: true},
		{Name: RequestAmount, Label: "Amount to ask for all of it", Asset: pair[1], Confidential: confidential(pair[1])},
	}
}

// opensOneOff is the expires of a kind that opens a one-off order, unless it acts on a recurring one.
func opensOneOff(in Intent, _ uint64) bool { return in.OrderID().Escrow != manifest.RecurringEscrow }

// open checks and describes what every new one-off order has.
func (r *recipe) open(access order.Access, taker common.Address) (opening, error) {
	o := opening{offer: r.legs[OfferAmount], request: r.legs[RequestAmount], access: access, taker: taker}
	r.effects.Counterparty, r.effects.PublicOrder = taker, access == order.Public
	r.effects.Trades = []Trade{{Sell: o.offer, Buy: o.request, Exposure: o.offer, Standing: true}}
	r.term("Who can fill", map[order.Access]string{
		order.Public: "Anyone", order.Unlisted: "Whoever holds the share link", order.Direct: "Only the recipient",
	}[access])
	return o, r.useExpiry()
}

func (r *recipe) useExpiry() error {
	field := r.Field("expiresAt")
	switch {
	case r.ExpiresAt > lastExpiry:
		return fault.Invalid(field, "%s is too far ahead", field)
	case r.ExpiresAt != 0 && int64(r.ExpiresAt) <= r.now.Unix():
		return r.outdated(fault.Invalid(field, "%s is in the past", field).Then("Give a later time, or expiresIn such as 2h."))
	}
	r.effects.ExpiresAt = r.ExpiresAt
	r.term("Expires", describeExpiry(r.ExpiresAt))
	return nil
}

func describeExpiry(unix uint64) string {
	if unix == 0 {
		return "Never"
	}
	return time.Unix(int64(min(unix, lastExpiry)), 0).UTC().Format("2006-01-02 15:04:05 UTC")
}

// DefaultFillRules admits fills of any size.
func DefaultFillRules() order.FillPolicy {
	return order.FillPolicy{PartialFillsAllowed: true, MinRequestAmount: new(big.Int), MaxRequestAmountPerWallet: new(big.Int)}
}

// useFillRules checks and describes a new standard order's fill rules, whose fields start with prefix.
func (r *recipe) useFillRules(p order.FillPolicy, prefix string) error {
	request := r.legs[RequestAmount]
	capField := prefix + "maxRequestAmountPerWallet"
	switch {
	case p.MinPartialFillBps > maxMinFillBps:
		return fault.Invalid(prefix+"minPartialFillBps", "minPartialFillBps must be at most %d", maxMinFillBps)
	case !inRange(p.MinRequestAmount):
		return fault.Invalid(prefix+"minRequestAmount", "minRequestAmount is out of range")
	case !inRange(p.MaxRequestAmountPerWallet):
		return fault.Invalid(capField, "maxRequestAmountPerWallet is out of range")
	}
	least := order.Quote{Order: &order.Order{RequestAmount: request.Amount, Policy: &p}, In: request.Amount}.LeastPayment()
	capped := p.MaxRequestAmountPerWallet.Sign() > 0
	if capped && p.MaxRequestAmountPerWallet.Cmp(least) < 0 {
		return fault.Invalid(capField, "nobody could fill this order: the cap per wallet is below its smallest fill of %s", request.Asset.Exact(least))
	}
	rules := []string{"Any size"}
	if !p.PartialFillsAllowed {
		rules[0] = "All or nothing"
	} else if least.Cmp(common.Big1) > 0 {
		rules[0] = "At least " + request.Asset.Exact(least)
	}
	if capped {
		rules = append(rules, "at most "+request.Asset.Exact(p.MaxRequestAmountPerWallet)+" per wallet")
	}
	if p.OneFillPerWallet {
		rules = append(rules, "one fill per wallet")
	}
	r.term("Fills", strings.Join(rules, ", "))
	return nil
}

func assetAmount(leg Leg) order.AssetAmount {
	return order.AmountOf(leg.Asset, leg.Amount)
}

// slotsOf splits an amount between a call's plain and encrypted arguments: a confidential
// one is 0 in the first, and a public one leaves the second empty.
func slotsOf(leg Leg) (plain *big.Int, hidden any) {
	if leg.Confidential {
		return new(big.Int), encrypted{leg.Amount}
	}
	return leg.Amount, coti.EmptyIT()
}

func (r *recipe) terms(o opening) secret.Terms {
	terms := secret.Terms{
		Maker: r.Wallet, Taker: o.taker, ExpiresAt: r.ExpiresAt,
		Offer: secret.AssetOf(o.offer.Asset, o.offer.Amount), Request: secret.AssetOf(o.request.Asset, o.request.Amount),
	}
	if !o.parent.IsZero() {
		terms.ParentEscrow, terms.ParentID = o.parent.Escrow.Address(), o.parent.Local.Uint64()
	}
	return terms
}

// sealTerms draws the order's access secret and seals its terms under it. A preview does neither.
func (r *recipe) sealTerms(o opening) (payload []byte, termsHash common.Hash, err error) {
	if r.preview() {
		return nil, common.Hash{}, nil
	}
	if r.secret, err = secret.New(rand.Reader); err != nil {
		return nil, common.Hash{}, err
	}
	return r.terms(o).Seal(rand.Reader, r.secret)
}

// directAmounts follows the ABI's publicAmounts.
type directAmounts struct{ OfferAmount, RequestAmount *big.Int }

// openDirect calls a function of the direct escrow that opens an order. They differ only in
// the arguments that lead, and in whether the recipient follows the amounts.
func (r *recipe) openDirect(o opening, method string, leading []any, taker ...any) error {
	payload, termsHash, err := r.sealTerms(o)
	if err != nil {
		return err
	}
	r.term("Fills", "All or nothing")
	r.discloseLegs("The wallets, both assets and the expiry are public.", o.offer, o.request)
	plainOffer, hiddenOffer := slotsOf(o.offer)
	plainRequest, hiddenRequest := slotsOf(o.request)
	return r.call(method, privateGas, slices.Concat(
		leading,
		[]any{order.RefOf(o.offer.Asset), order.RefOf(o.request.Asset), directAmounts{plainOffer, plainRequest}, hiddenOffer, hiddenRequest},
		taker,
		[]any{r.ExpiresAt, r.secret.Hash(), termsHash, encrypted{r.secret.RevealInt()}, payload},
	)...)
}

// discloseLegs says, after the lead, which of two assets' amounts the chain shows.
func (r *recipe) discloseLegs(lead string, legs ...Leg) {
	anyPrivate := false
	for _, leg := range legs {
		state := "public"
		if leg.Asset.IsPrivate() {
			state, anyPrivate = "encrypted", true
		}
		lead += fmt.Sprintf(" The %s amount is %s.", leg.Asset, state)
	}
	r.disclose(lead)
	if anyPrivate {
		r.disclose(operatorReads)
	}
}

// disclosePublic is for a route that hides nothing, which would surprise the holder of a private token.
func (r *recipe) disclosePublic(sentence string, one, other Leg) {
	if one.Asset.IsPrivate() || other.Asset.IsPrivate() {
		sentence = strings.TrimSuffix(sentence, ".") + ", for private tokens too."
	}
	r.disclose(sentence)
}

// openHidden calls a function of the private escrow that opens an order.
func (r *recipe) openHidden(o opening, method string, leading ...any) error {
	offer, request := assetAmount(o.offer), assetAmount(o.request)
	offer.Amount, request.Amount = new(big.Int), new(big.Int)
	var hiddenOffer, hiddenRequest, hiddenSecret any = coti.EmptyIT(), coti.EmptyIT(), coti.EmptyIT()
	var payload, note []byte
	var termsHash common.Hash
	var err error
	if o.access == order.Unlisted {
		r.disclose("The wallet, both assets and the expiry are public. Size and price are encrypted; the share link opens both.")
		payload, termsHash, err = r.sealTerms(o)
		hiddenOffer, hiddenRequest, hiddenSecret = encrypted{o.offer.Amount}, encrypted{o.request.Amount}, encrypted{r.secret.RevealInt()}
	} else {
		r.disclose("The wallet, both assets, the unit price and the expiry are public. The size is encrypted.")
		if o.offer.Amount != nil && o.request.Amount != nil {
			offer.Amount, request.Amount, err = unitPrice(o.offer, o.request)
		}
	}
	if err == nil && !r.preview() {
		note, err = secret.TradeNote{Terms: r.terms(o), Secret: r.secret}.Seal(rand.Reader, r.key())
	}
	if err != nil {
		return err
	}
	if o.access == order.Direct {
		r.disclose("The recipient is public.")
	}
	if !o.request.Asset.IsPrivate() {
		r.disclose(fmt.Sprintf("Each fill's %s payment is public, and shows whoever knows the price how much was sold.", o.request.Asset))
	}
	r.disclose(operatorReads)
	r.term("Fills", "Any size")
	return r.call(method, privateGas, append(leading,
		offer, request, o.taker, r.ExpiresAt, o.access == order.Public, r.secret.Hash(), termsHash,
		encrypted{o.offer.Amount}, hiddenOffer, hiddenRequest, note, hiddenSecret, payload)...)
}

// A published unit price keeps between this many digits. With fewer, rounding would move
// it by over 0.1%; with more, its continued fraction would give the two amounts back.
const (
	leastPriceDigits = 4
	mostPriceDigits  = 8
)

// unitPrice returns a hidden order's public pair: one whole offered token, or a larger power
// of ten where that is needed, and its price rounded in the maker's favour.
func unitPrice(offer, request Leg) (unit, price *big.Int, err error) {
	for decimals := offer.Asset.Decimals; ; decimals++ {
		unit = amount.Unit(decimals)
		exact := new(big.Rat).SetFrac(new(big.Int).Mul(request.Amount, unit), offer.Amount)
		price = amount.Ceil(exact)
		if exact.IsInt() || len(price.String()) >= leastPriceDigits {
			break
		}
	}
	step := amount.Unit(max(0, len(price.String())-mostPriceDigits))
	price.Mul(amount.MulDivCeil(price, common.Big1, step), step)
	if !inRange(unit) || !inRange(price) {
		return nil, nil, fault.Invalid(RequestAmount, "the two amounts give a price that the escrow cannot store")
	}
	return unit, price, nil
}
