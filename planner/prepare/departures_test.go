package prepare_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/link"
	"chainwhisper/runtime/manifest"
)

// The rules by which we depart from the TypeScript package whose plans the vectors record.
// Each looks at a case's arguments and chain, never at its id.

// refusal is our answer to a request that the TypeScript package plans. An empty field matches any.
type refusal struct{ code, field string }

func (c *trial) is(tool string) bool { return c.Tool == "chainwhisper_prepare_"+tool }

// target returns the order that the case acts on.
func (c *trial) target() (scriptedOrder, bool) {
	named := strings.ToLower(string(check.Must(json.Marshal(c.Arguments["order"]))))
	for _, o := range c.Orders {
		byParts := strings.Contains(named, manifest.Hex(escrowKey(o.Escrow).Address())) && strings.Contains(named, `"`+o.ID+`"`)
		selected := c.Expect.Selected != nil && c.Expect.Selected.Escrow == o.Escrow && c.Expect.Selected.ID == o.ID
		if strings.Contains(named, o.handle()+`"`) || byParts || selected {
			return o, true
		}
	}
	return scriptedOrder{}, false
}

func (c *trial) asset(name string) *manifest.Asset {
	asset, _ := manifest.ResolveAsset(name, c.text(name))
	return asset
}

func decimal(text string) *big.Rat {
	value, _ := new(big.Rat).SetString(text)
	return value
}

func (c *trial) refusal() *refusal {
	if c.Expect.Status != "ready" {
		return nil
	}
	invalid := func(field string) *refusal { return &refusal{"invalid_input", field} }
	o, exists := c.target()
	pengo := manifest.MustAsset("p.PENGO")
	if strings.Contains(fmt.Sprint(c.Expect.Steps), manifest.Hex(pengo.Address)) || !c.is("order_update") && slices.Contains([]string{o.Offer, o.Request, o.Base, o.Quote}, pengo.Symbol) {
		return &refusal{"unsupported", ""}
	}
	for name, value := range c.Arguments {
		if both, ok := value.(map[string]any); ok && both["symbol"] != nil && both["address"] != nil &&
			!check.Must(manifest.ResolveAsset(name, both["symbol"].(string))).Is(check.Must(manifest.ResolveAsset(name, both["address"].(string)))) {
			return invalid(name)
		}
	}
	if text := c.text("expiresAt"); text != "" {
		if at, err := time.Parse(time.RFC3339, text); strings.Contains(fmt.Sprint(err), "out of range") || err == nil && !at.After(c.now()) {
			return invalid("")
		}
	}
	if text := c.text("recipient"); text != "" {
		address := common.HexToAddress(text)
		if address == (common.Address{}) || text != strings.ToLower(text) && text != address.Hex() {
			return invalid("recipient")
		}
	}
	if buy, sell := decimal(c.text("buyPrice")), decimal(c.text("sellPrice")); buy != nil && sell != nil && buy.Cmp(sell) > 0 {
		return invalid("")
	}
	switch {
	case c.Arguments["fillPolicy"] != nil && c.Expect.OrderType != "one-off.standard-public":
		return invalid("fillPolicy")
	case c.is("edit") && o.Escrow == "recurring" && c.text("offerAmount")+c.text("requestAmount")+c.text("expiresAt") != "":
		return invalid("changes")
	case c.is("fill") && exists && (o.Status != "" || o.Maker == c.account.Address || o.ExpiresAt != 0 && int64(o.ExpiresAt) <= c.now().Unix()):
		return invalid("order")
	case c.is("fill") && exists && c.beyondRemainder(o):
		return invalid("inputAmount")
	case c.is("swap") && o.Maker != c.account.Address && c.farFromReference():
		return &refusal{"unsupported", ""}
	}
	return nil
}

// quoted returns what a fill's payment buys of a standard or recurring order, and what the order has to give.
func (c *trial) quoted(o scriptedOrder) (output, held *big.Int, get *manifest.Asset) {
	get, pay := o.assets()
	in, out := cmp.Or(o.RemainingRequest, o.RequestAmount), cmp.Or(o.RemainingOffer, o.OfferAmount)
	left := out
	switch c.text("recurringSide") {
	case "buy":
		in, out, left = o.SellTerms.Quote, o.SellTerms.Base, o.BaseInventory
	case "sell":
		get, pay, in, out, left = pay, get, o.BuyTerms.Base, o.BuyTerms.Quote, o.QuoteInventory
	}
	payment := ownerAmount("payment", pay)
	if text := c.text("inputAmount"); text != "" {
		payment = check.Must(pay.Parse("inputAmount", text))
	}
	return amount.MulDivFloor(payment, number(out), number(in)), number(left), get
}

func (c *trial) beyondRemainder(o scriptedOrder) bool {
	if o.Escrow != "standard" && o.Escrow != "recurring" || c.text("inputAmount") == "" {
		return false
	}
	output, held, get := c.quoted(o)
	return output.Cmp(held) > 0 && (!o.Hidden || !get.IsPrivate())
}

// farFromReference reports a swap that returns over 10% less than the reference price would.
func (c *trial) farFromReference() bool {
	sellPrice, buyPrice := c.usd(c.asset("sellAsset")), c.usd(c.asset("buyAsset"))
	if sellPrice == nil || buyPrice == nil {
		return false
	}
	sold, bought := decimal(c.Expect.Selected.SellAmount), decimal(c.Expect.Selected.BuyAmount)
	return bought.Mul(bought, buyPrice).Cmp(sold.Mul(sold, sellPrice).Mul(sold, big.NewRat(9, 10))) < 0
}

// simplify rewrites a request that only we understand into the plain request that must give
// the same answer, and reports whether there was anything to rewrite.
func (c *trial) simplify() (changed bool) {
	set := func(name string, value any) {
		c.holder(name)[name] = value
		changed = true
	}
	for name, value := range c.Arguments {
		if text, ok := value.(string); ok && strings.HasSuffix(name, "Asset") && strings.EqualFold(text, "USDC") {
			set(name, "USDC.e")
		}
	}
	if at, err := time.Parse(time.RFC3339, c.text("expiresAt")); err == nil && !strings.HasSuffix(c.text("expiresAt"), "Z") {
		set("expiresAt", at.UTC().Format(time.RFC3339))
	}
	if named, ok := c.Arguments["order"].(map[string]any); ok && strings.HasPrefix(fmt.Sprint(named["handle"]), "https://") {
		if id, err := link.ParseOrder(manifest.Mainnet(), "order", fmt.Sprint(named["handle"])); err == nil {
			set("order", id.String())
		}
	}
	for name, round := range map[string]func(*big.Rat) *big.Int{"buyPrice": amount.Floor, "sellPrice": amount.Ceil} {
		if offset, ok := c.Arguments[name].(map[string]any); ok && strings.HasPrefix(c.Note, "SUSPECT") {
			quote := c.asset("quoteAsset")
			price := new(big.Rat).Quo(c.usd(c.asset("baseAsset")), c.usd(quote))
			price.Mul(price, big.NewRat(10_000+int64(offset["offsetBps"].(float64)), 10_000))
			set(name, quote.Format(round(price.Mul(price, new(big.Rat).SetInt(amount.Unit(quote.Decimals))))))
		}
	}
	if o, selected := c.target(); c.is("swap") && selected && o.Maker == c.account.Address {
		c.Orders = slices.DeleteFunc(c.Orders, func(o scriptedOrder) bool { return o.Maker == c.account.Address })
		changed = true
	}
	return changed
}

// ourSteps returns the recorded steps with the owner's amounts typed in and our rules applied to the last.
func (c *trial) ourSteps(part action.Part) []vectorStep {
	recorded := string(check.Must(json.Marshal(c.Expect.Steps)))
	for _, slot := range part.Intent.Slots() {
		if name := ownerNames[slot.Name]; name != "" {
			recorded = strings.ReplaceAll(recorded, "(owner:"+name+")", "("+ownerAmount(name, slot.Asset).String()+")")
		}
	}
	var steps []vectorStep
	if err := json.Unmarshal([]byte(recorded), &steps); err != nil {
		c.t.Fatal(err)
	}
	last := &steps[len(steps)-1]
	if c.movesPrivateToken() || strings.Contains(last.Signature, "AndClose") {
		last.GasCap = "8000000"
	}
	c.defaultMinimum(last)
	c.publishUnitPrice(last, c.render(part)[len(part.Steps)-1])
	return steps
}

func (c *trial) movesPrivateToken() bool {
	if slices.ContainsFunc(c.Expect.Steps, func(s vectorStep) bool { return strings.HasPrefix(s.Signature, "approve(address,((") }) {
		return true
	}
	o, exists := c.target()
	if !exists {
		return false
	}
	offer, request := o.assets()
	switch {
	case c.is("order_update"):
		refunds := !slices.Contains([]string{"pause", "resume", "refresh", "extend_expiry"}, c.text("update"))
		return refunds && (offer.IsPrivate() || o.Escrow == "recurring" && request.IsPrivate())
	case c.is("edit"):
		return offer.IsPrivate() && c.text(action.RemoveBase) != "" || request.IsPrivate() && c.text(action.RemoveQuote) != ""
	}
	return offer.IsPrivate() || request.IsPrivate()
}

// defaultMinimum puts the quoted output where the TypeScript package sends no minimum.
func (c *trial) defaultMinimum(step *vectorStep) {
	o, _ := c.target()
	at := 2
	if o.Hidden {
		at = 3
	}
	if !c.is("fill") || c.text("minOutputAmount") != "" || o.Escrow != "recurring" && !strings.HasPrefix(step.Signature, "fillTrade(") {
		return
	}
	if output, _, get := c.quoted(o); !o.Hidden || !get.IsPrivate() {
		step.Args[at] = output.String()
		if len(step.Calldata) > 0 {
			output.FillBytes(step.Calldata[4+32*at:][:32])
		}
	}
}

// publishUnitPrice accepts our pair in place of the hidden amounts, if it is a power of ten
// of at least one token, at a price that is in the maker's favour by at most 0.1%.
func (c *trial) publishUnitPrice(step *vectorStep, ours vectorStep) {
	at := slices.IndexFunc(step.Args, func(arg any) bool { return strings.Contains(fmt.Sprint(arg), "$clear(") })
	if at < 0 {
		return
	}
	var hidden, public [2]*big.Rat
	for i := range 2 {
		recorded, sent := step.Args[at+i].([]any), ours.Args[at+i].([]any)
		hidden[i], public[i] = decimal(strings.Trim(recorded[2].(string), "$clear()")), decimal(sent[2].(string))
		recorded[2] = sent[2]
	}
	offer := check.Must(manifest.ResolveAsset("offer", step.Args[at].([]any)[1].(string)))
	unit := public[0].RatString()
	markup := new(big.Rat).Quo(new(big.Rat).Quo(public[1], public[0]), new(big.Rat).Quo(hidden[1], hidden[0]))
	if strings.TrimRight(unit, "0") != "1" || len(unit) <= offer.Decimals || markup.Cmp(big.NewRat(1, 1)) < 0 || markup.Cmp(big.NewRat(1001, 1000)) > 0 {
		c.t.Errorf("the public pair %v is not a unit price for %v", public, hidden)
	}
}
