package planner

import (
	"context"
	"math/big"

	"chainwhisper/planner/network"
	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/book"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/timefmt"
)

// quotePerBase is the priceBasis of every price but a swap's.
const quotePerBase = "quote_per_base"

// pairArguments is the market that a tool is asked about.
type pairArguments struct {
	BaseAsset  *manifest.Asset `json:"baseAsset" required:"true" desc:"Symbol or address of the asset being priced."`
	QuoteAsset *manifest.Asset `json:"quoteAsset" required:"true" desc:"Asset that prices are in."`
}

func (p pairArguments) check() error {
	if p.BaseAsset.Is(p.QuoteAsset) {
		return fault.Invalid("quoteAsset", "quoteAsset must differ from baseAsset")
	}
	return nil
}

type depthArguments struct {
	pairArguments
	Limit int `json:"limit" default:"8" min:"1" max:"50" desc:"Orders shown per side."`
}

type depthResult struct {
	pairArguments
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

func depth(ctx context.Context, n *network.Network, args depthArguments) (depthResult, error) {
	if err := args.check(); err != nil {
		return depthResult{}, err
	}
	wallet, _ := n.WalletOr(nil)
	s, err := n.Book.Read(ctx, wallet)
	if err != nil {
		return depthResult{}, err
	}
	base, quote := args.BaseAsset, args.QuoteAsset
	result := depthResult{
		pairArguments: args.pairArguments, PriceBasis: quotePerBase,
		Bids: args.side(s.Offers(base, quote)), Asks: args.side(s.Offers(quote, base)),
		Complete: true, Block: s.Head.Number, AgeSeconds: int64(s.Now.Sub(s.Head.Time).Seconds()),
	}
	result.measure()
	if reference, err := n.Prices.Snapshot(ctx).Reference(base, quote); err != nil {
		result.Warnings = append(result.Warnings, fault.From(err).Message)
	} else {
		result.Reference = &outsidePrice{amount.Short(reference.Value), string(reference.Venue), timefmt.Format(reference.ObservedAt)}
	}
	return result, nil
}

func (args depthArguments) side(offers []book.Offer) side {
	book.SortByPrice(offers)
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
		result.best = offers[0].Rate().Per(args.BaseAsset).Value()
	}
	return result
}

func levelOf(offer book.Offer, base *manifest.Asset) level {
	l := level{Price: amount.Short(offer.Rate().Per(base).Value()), Order: offer.Order.ID, Own: offer.Own}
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
