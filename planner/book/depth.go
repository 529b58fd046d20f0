package book

import (
	"context"
	"math/big"

	"chainwhisper/planner/venue"
	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/timefmt"
	"chainwhisper/runtime/tool"
)

// QuotePerBase is the priceBasis of every price but a swap's.
const QuotePerBase = "quote_per_base"

// Tools returns the tools that show the book.
func Tools() []tool.Tool {
	return []tool.Tool{
		tool.Def[depthArguments, depthResult]{
			Name: "chainwhisper_order_book",
			Description: "Both sides of a pair's whole public book, best first, with depth, spread, imbalance and the outside reference price. " +
				"Use it to price a quote; to trade, use chainwhisper_prepare_swap.",
			Hints: venue.Hints,
		}.Handle(depth),
		tool.Def[compareArguments, comparison]{
			Name: "chainwhisper_compare_price_references",
			Description: "The best orders on one side of the whole book beside dated outside prices. With an amount it ranks the orders that can fill all of it. " +
				"For a shorter view use chainwhisper_order_book.",
			Hints: venue.Hints,
		}.Handle(compare),
	}
}

// Pair is the market that a tool is asked about.
type Pair struct {
	BaseAsset  *manifest.Asset `json:"baseAsset" required:"true" desc:"Symbol or address of the asset being priced."`
	QuoteAsset *manifest.Asset `json:"quoteAsset" required:"true" desc:"Asset that prices are in."`
}

func (p Pair) check() error {
	if p.BaseAsset.Is(p.QuoteAsset) {
		return fault.Invalid("quoteAsset", "quoteAsset must differ from baseAsset")
	}
	return nil
}

type depthArguments struct {
	Pair
	Limit int `json:"limit" default:"8" min:"1" max:"50" desc:"Orders shown per side."`
}

type depthResult struct {
	Pair
	PriceBasis string `json:"priceBasis"`
	Bids       side   `json:"bids" desc:"Orders that buy the base."`
	Asks       side   `json:"asks" desc:"Orders that sell the base."`
	// Mid, Spread and SpreadBps are null unless both sides have an order.
	Mid       *string `json:"mid"`
	Spread    *string `json:"spread"`
	SpreadBps *string `json:"spreadBps"`
	Imbalance *string `json:"imbalance" desc:"(bids - asks) / (bids + asks), in visible base."`

	Reference  *outsidePrice `json:"reference"`
	Complete   bool          `json:"complete"`
	Block      uint64        `json:"block"`
	AgeSeconds int64         `json:"ageSeconds" desc:"Age of that block."`
	Warnings   []string      `json:"warnings"`
}

type outsidePrice struct {
	Price      string `json:"price"`
	Venue      string `json:"venue"`
	ObservedAt string `json:"observedAt"`
}

// side totals every order, shown or not. The depths leave out hidden sizes.
type side struct {
	Count       int     `json:"count"`
	HiddenCount int     `json:"hiddenCount,omitempty"`
	BaseDepth   string  `json:"baseDepth"`
	QuoteDepth  string  `json:"quoteDepth"`
	Orders      []level `json:"orders"`

	best *big.Rat
	base *big.Int
}

type level struct {
	Price string `json:"price"`
	// Amount is of the base, and null where it is hidden.
	Amount  *string  `json:"amount"`
	Order   order.ID `json:"order"`
	Own     bool     `json:"own,omitempty"`
	Minimum string   `json:"minimumPayment,omitempty"`
}

func depth(ctx context.Context, args depthArguments) (depthResult, error) {
	if err := args.check(); err != nil {
		return depthResult{}, err
	}
	v := venue.From(ctx)
	wallet, _ := v.WalletOr(nil)
	s, err := Read(ctx, wallet)
	if err != nil {
		return depthResult{}, err
	}
	base, quote := args.BaseAsset, args.QuoteAsset
	result := depthResult{
		Pair: args.Pair, PriceBasis: QuotePerBase,
		Bids: args.side(s.Offers(base, quote)), Asks: args.side(s.Offers(quote, base)),
		Complete: true, Block: s.Head.Number, AgeSeconds: int64(s.Now.Sub(s.Head.Time).Seconds()),
	}
	result.measure()
	if reference, err := v.Prices.Snapshot(ctx).Reference(base, quote); err != nil {
		result.Warnings = append(result.Warnings, fault.From(err).Message)
	} else {
		result.Reference = &outsidePrice{amount.Short(reference.Value), string(reference.Venue), timefmt.Format(reference.ObservedAt)}
	}
	return result, nil
}

func (args depthArguments) side(offers []Offer) side {
	SortByPrice(offers)
	result, quoteDepth := side{Count: len(offers), base: new(big.Int)}, new(big.Int)
	for _, offer := range offers {
		if base, quote := offer.Size(args.BaseAsset); base != nil {
			result.base.Add(result.base, base)
			quoteDepth.Add(quoteDepth, quote)
		} else {
			result.HiddenCount++
		}
	}
	result.BaseDepth, result.QuoteDepth = amount.Short(args.BaseAsset.Whole(result.base)), amount.Short(args.QuoteAsset.Whole(quoteDepth))
	for _, offer := range offers[:min(len(offers), args.Limit)] {
		result.Orders = append(result.Orders, levelOf(offer, args.BaseAsset))
	}
	if len(offers) > 0 {
		result.best = offers[0].priceOf(args.BaseAsset)
	}
	return result
}

func levelOf(offer Offer, base *manifest.Asset) level {
	l := level{Price: amount.Short(offer.priceOf(base)), Order: offer.Order.ID, Own: offer.Own}
	if size, _ := offer.Size(base); size != nil {
		l.Amount = new(amount.Short(base.Whole(size)))
	}
	if least := offer.LeastPayment(); least.BitLen() > 1 {
		l.Minimum = offer.Pay.Exact(least)
	}
	return l
}

func (r *depthResult) measure() {
	if total := new(big.Int).Add(r.Bids.base, r.Asks.base); total.Sign() > 0 {
		excess := new(big.Int).Sub(r.Bids.base, r.Asks.base)
		r.Imbalance = new(amount.Decimal(new(big.Rat).SetFrac(excess, total), 4))
	}
	if r.Bids.best == nil || r.Asks.best == nil {
		return
	}
	spread, mid := new(big.Rat).Sub(r.Asks.best, r.Bids.best), new(big.Rat).Add(r.Asks.best, r.Bids.best)
	mid.Quo(mid, big.NewRat(2, 1))
	r.Mid, r.Spread = new(amount.Short(mid)), new(amount.Short(spread))
	r.SpreadBps = new(amount.Decimal(spread.Quo(spread, mid).Mul(spread, big.NewRat(10_000, 1)), 1))
}
