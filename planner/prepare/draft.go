package prepare

import (
	"cmp"
	"context"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/planner/network"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/link"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/timefmt"
	"chainwhisper/runtime/tool"
)

// Values of privateAmountMode and liquidityVisibility.
const (
	signerInput   = "signer-input"
	agentProvided = "agent-provided"
	private       = "private"
)

// The arguments that several tools share.
type (
	walletArgument struct {
		Wallet *common.Address `json:"wallet" desc:"Default: the app's wallet."`
	}
	orderArgument struct {
		Order tool.Order `json:"order" required:"true" desc:"Handle or app link."`
	}
	modeArgument struct {
		Mode string `json:"privateAmountMode" enum:"signer-input,agent-provided" desc:"Who gives confidential amounts. Default: the owner, so omit them."`
	}
)

// draft is an intent while a tool reads its arguments. It keeps the first refusal, and
// every argument that is missing.
type draft struct {
	action.Intent
	timing
	network *network.Network
	missing []Missing
	err     error
}

func newDraft(n *network.Network, kind action.Kind, wallet walletArgument) *draft {
	d := &draft{Intent: action.Intent{Kind: kind, Amounts: map[string]*big.Int{}}, network: n}
	address, known := n.WalletOr(wallet.Wallet)
	d.Wallet = address
	d.require(known, "wallet", "The app has no wallet yet, so give the wallet's address.")
	return d
}

// draftOn starts a draft that acts on an existing order, which takes one request.
func draftOn(ctx context.Context, n *network.Network, kind action.Kind, wallet walletArgument, target orderArgument) (*draft, error) {
	d := newDraft(n, kind, wallet)
	id, err := link.ParseOrder(n.Manifest, "order", string(target.Order))
	if err != nil {
		return nil, err
	}
	d.Order, _, err = order.Fetch(ctx, n.Client, id)
	return d, err
}

func (d *draft) require(given bool, field, reason string) {
	if !given {
		d.missing = append(d.missing, Missing{field, reason, true})
	}
}

func (d *draft) refuse(err error) { d.err = cmp.Or(d.err, err) }

// parse reads whole tokens; it returns nil for an absent or refused amount.
func (d *draft) parse(field, text string, asset *manifest.Asset) *big.Int {
	if text == "" {
		return nil
	}
	units, err := asset.Parse(field, text)
	d.refuse(err)
	return units
}

// readAmounts fills the intent's slots from the arguments of the same names. Amounts that
// the draft already has stand for absent ones.
func (d *draft) readAmounts(mode modeArgument, texts map[string]string) {
	for _, slot := range d.Slots() {
		field := d.Field(slot.Name)
		if units := d.parse(field, texts[slot.Name], slot.Asset); units != nil {
			d.Amounts[slot.Name] = units
			d.AgentProvided = d.AgentProvided || slot.Confidential && mode.Mode == agentProvided
		}
		_, given := d.Amounts[slot.Name]
		d.require(given || slot.Optional || slot.Fixed || d.Asks(slot), field, "Give it in whole "+slot.Asset.Symbol+".")
	}
}

// useMode has the owner type the intent's confidential amounts, unless the agent gives them.
func (d *draft) useMode(mode modeArgument) {
	d.OwnerTypes = mode.Mode != agentProvided && slices.ContainsFunc(d.Slots(), func(s action.Slot) bool { return s.Confidential && !s.Fixed })
}

// fillPolicy is both an argument and its echo.
type fillPolicy struct {
	PartialFillsAllowed       *bool   `json:"partialFillsAllowed" desc:"False: all or nothing."`
	MinPartialFillBps         *uint16 `json:"minPartialFillBps" min:"0" max:"5000" desc:"Least fill, as a share."`
	MinRequestAmount          string  `json:"minRequestAmount" desc:"Least payment."`
	MaxRequestAmountPerWallet string  `json:"maxRequestAmountPerWallet" desc:"Cap per payer; 0 is none."`
	OneFillPerWallet          *bool   `json:"oneFillPerWallet" desc:"One fill per payer."`
}

// readPolicy lays the given fields, whose names start with prefix, over a policy.
func (d *draft) readPolicy(given fillPolicy, prefix string, policy order.FillPolicy, request *manifest.Asset) {
	overlay(&policy.PartialFillsAllowed, given.PartialFillsAllowed)
	overlay(&policy.MinPartialFillBps, given.MinPartialFillBps)
	overlay(&policy.OneFillPerWallet, given.OneFillPerWallet)
	policy.MinRequestAmount = cmp.Or(d.parse(prefix+"minRequestAmount", given.MinRequestAmount, request), policy.MinRequestAmount)
	policy.MaxRequestAmountPerWallet = cmp.Or(
		d.parse(prefix+"maxRequestAmountPerWallet", given.MaxRequestAmountPerWallet, request), policy.MaxRequestAmountPerWallet)
	d.FillRules = &policy
}

func overlay[T any](target, given *T) {
	if given != nil {
		*target = *given
	}
}

func (d *draft) finish(ctx context.Context) (Result, error) {
	switch {
	case d.err != nil:
		return Result{}, d.err
	case len(d.missing) > 0:
		return Result{Status: NeedsInput, Intent: echo(d.Intent), Missing: d.missing}, nil
	}
	return plan(ctx, d.network, []action.Intent{d.Intent}, d.timing)
}

type expiryArguments struct {
	ExpiresAt string `json:"expiresAt" desc:"RFC 3339 time."`
	ExpiresIn string `json:"expiresIn" desc:"Or a span: 30m, 2h, 7d."`
}

func (e expiryArguments) given() bool { return e != expiryArguments{} }

// never is the expiresAt that asks for no expiry.
const never = "never"

func (d *draft) readExpiry(e expiryArguments) {
	at, in := d.Field("expiresAt"), d.Field("expiresIn")
	switch {
	case e.ExpiresAt != "" && e.ExpiresIn != "":
		d.refuse(fault.Invalid(in, "give %s or %s, not both", at, in))
	case e.ExpiresIn != "":
		var ok bool
		if d.orderLife, ok = timefmt.ParseSpan(e.ExpiresIn); !ok {
			d.refuse(fault.Invalid(in, "%s must be a span above zero, such as 30m, 2h, 1h30m or 7d", in))
		}
		d.ExpiresAt = uint64(d.network.Now().Add(d.orderLife).Unix())
	case strings.EqualFold(e.ExpiresAt, never):
		d.ExpiresAt = 0
	case e.ExpiresAt != "":
		unix, ok := parseTime(e.ExpiresAt)
		if !ok {
			d.refuse(fault.Invalid(at, "%s must be a real date and time with its offset, such as 2030-01-31T18:00:00Z", at).
				Then("For a span from now, use expiresIn, such as 2h."))
		}
		// Zero would mean never, so an earlier time becomes one that is merely long past.
		d.ExpiresAt = uint64(max(unix, 1))
	}
}

func parseTime(text string) (unix int64, ok bool) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00"} {
		if t, err := time.Parse(layout, strings.Replace(strings.ToUpper(text), " ", "T", 1)); err == nil {
			return t.Unix(), true
		}
	}
	return 0, false
}

// priceArgument is an exact decimal, or an offset from the market: the text market-2% or
// market+50bps, or the object {reference: "market", offsetBps}.
type priceArgument struct {
	exact     string
	offsetBps *int
}

func (p priceArgument) given() bool { return p != priceArgument{} }

// ArgumentSchema implements tool.Argument.
func (*priceArgument) ArgumentSchema() tool.Schema { return tool.Schema{Type: "string"} }

// ReadArgument implements tool.Argument.
func (p *priceArgument) ReadArgument(v tool.Value) error {
	if v.IsObject() {
		var offset struct {
			Reference string `json:"reference" required:"true" enum:"market"`
			OffsetBps int    `json:"offsetBps"`
		}
		if err := v.Into(&offset); err != nil {
			return err
		}
		p.offsetBps = &offset.OffsetBps
	} else if err := v.Into(&p.exact); err != nil {
		return err
	}
	if text, relative := strings.CutPrefix(p.exact, "market"); relative {
		bps, ok := parseOffset(strings.ReplaceAll(text, " ", ""))
		if !ok {
			return v.Invalid("must be a decimal, or an offset in whole basis points such as market-2%% or market+50bps")
		}
		p.exact, p.offsetBps = "", &bps
	}
	if p.offsetBps != nil && (*p.offsetBps < action.MinOffsetBps || *p.offsetBps > action.MaxOffsetBps) {
		return v.Invalid("must be an offset from %d to %d basis points", action.MinOffsetBps, action.MaxOffsetBps)
	}
	return nil
}

// parseOffset reads what follows the word market.
func parseOffset(text string) (bps int, ok bool) {
	if text == "" {
		return 0, true
	}
	scale := map[byte]int64{'+': 1, '-': -1}[text[0]]
	digits, inBps := strings.CutSuffix(text[1:], "bps")
	if !inBps {
		if digits, ok = strings.CutSuffix(digits, "%"); !ok {
			return 0, false
		}
		scale *= 100
	}
	size, err := amount.ParseDecimal(digits)
	if err != nil || scale == 0 {
		return 0, false
	}
	size.Mul(size, big.NewRat(scale, 1))
	return int(size.Num().Int64()), size.IsInt() && size.Num().BitLen() < 31
}

// readPrices sets the sides that are given, fetching the market's price only for an offset.
func (d *draft) readPrices(ctx context.Context, buy, sell priceArgument, base, quote *manifest.Asset) {
	exact := func(name string, p priceArgument) *order.Terms {
		units := d.parse(d.Field(name), p.exact, quote)
		if units == nil {
			return nil
		}
		return &order.Terms{BaseAmount: amount.Unit(base.Decimals), QuoteAmount: units}
	}
	d.Buy, d.Sell = exact("buyPrice", buy), exact("sellPrice", sell)
	if d.err != nil || buy.offsetBps == nil && sell.offsetBps == nil {
		return
	}
	field := d.Field("buyPrice")
	if buy.offsetBps == nil {
		field = d.Field("sellPrice")
	}
	reference, err := d.network.Prices.Snapshot(ctx).Reference(base, quote)
	if err == nil && reference.BoundOnly {
		err = fault.New(fault.Provider, "only the on-chain oracle has a price, and it is too old to set one")
	}
	if err != nil {
		d.refuse(fault.From(err).Recoded(fault.Provider).At(field).Then("Give an exact price, or try again shortly."))
		return
	}
	d.Market = &action.Market{
		Venue: reference.Venue, Price: amount.Price(reference.Value), ObservedAt: reference.ObservedAt,
		BuyOffsetBps: buy.offsetBps, SellOffsetBps: sell.offsetBps,
	}
	derivedBuy, derivedSell, err := d.Market.Terms(base, quote)
	d.refuse(err)
	d.Buy, d.Sell = cmp.Or(derivedBuy, d.Buy), cmp.Or(derivedSell, d.Sell)
}
