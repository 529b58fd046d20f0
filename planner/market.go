package planner

import (
	"cmp"
	"context"
	"math/big"

	"chainwhisper/planner/network"
	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/book"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/price"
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

// A reference is 800 bytes and is listed twice, so only the best few orders are shown.
const (
	shownExecutable = 3
	shownOthers     = 1
)

type compareArguments struct {
	pairArguments
	Side   order.Side `json:"side" required:"true" enum:"buy,sell" desc:"What you would do with the base."`
	Amount string     `json:"amount" desc:"Base amount as a decimal string; needed for a ranking."`
}

type comparison struct {
	Pair                     describedPair `json:"pair"`
	Side                     order.Side    `json:"side"`
	Amount                   *string       `json:"amount"`
	References               []reference   `json:"references" desc:"The best few orders, then outside prices."`
	ExecutableReferences     []reference   `json:"executableReferences"`
	ReferenceOnly            []reference   `json:"referenceOnly"`
	Ranking                  *ranking      `json:"ranking"`
	RankingUnavailableReason *string       `json:"rankingUnavailableReason"`
	OrdersCompared           int           `json:"ordersCompared"`
	Warnings                 []string      `json:"warnings"`
}

type describedPair struct {
	BaseAsset  manifest.Description `json:"baseAsset"`
	QuoteAsset manifest.Description `json:"quoteAsset"`
	Basis      string               `json:"basis"`
}

type reference struct {
	ID     string `json:"id"`
	Venue  string `json:"venue"`
	Source string `json:"source"`
	describedPair
	Price                string          `json:"price"`
	OriginalBasis        string          `json:"originalBasis"`
	ObservedAt           string          `json:"observedAt"`
	ExpiresAt            *string         `json:"expiresAt"`
	Executable           bool            `json:"executable"`
	LiquidityChecked     bool            `json:"liquidityChecked"`
	CanExecuteAmount     *bool           `json:"canExecuteAmount,omitempty"`
	ExecutionPrice       *string         `json:"executionPrice"`
	AvailableBaseAmount  *string         `json:"availableBaseAmount"`
	AvailableQuoteAmount *string         `json:"availableQuoteAmount"`
	Order                *order.Identity `json:"order,omitempty"`
	Note                 string          `json:"note,omitempty"`
}

type ranking struct {
	Basis              string     `json:"basis"`
	Side               order.Side `json:"side"`
	Amount             string     `json:"amount"`
	RankedReferenceIDs []string   `json:"rankedReferenceIds"`
	BestReferenceID    string     `json:"bestReferenceId"`
	Rationale          string     `json:"rationale"`
}

// question is the arguments, read.
type question struct {
	base, quote *manifest.Asset
	side        order.Side
	// amount is nil if none was given.
	amount *big.Int
	pair   describedPair
}

func (args compareArguments) question() (q question, err error) {
	q = question{base: args.BaseAsset, quote: args.QuoteAsset, side: args.Side}
	q.pair = describedPair{q.base.Describe(), q.quote.Describe(), quotePerBase}
	if args.Amount != "" {
		q.amount, err = q.base.ParsePositive("amount", args.Amount)
	}
	return q, cmp.Or(err, args.check())
}

func compare(ctx context.Context, n *network.Network, args compareArguments) (comparison, error) {
	q, err := args.question()
	if err != nil {
		return comparison{}, err
	}
	result := comparison{Pair: q.pair, Side: q.side}
	bookErr := result.addOrders(ctx, n, q)
	if bookErr != nil {
		result.Warnings = append(result.Warnings, fault.From(bookErr).Message)
	}
	prices := n.Prices.Snapshot(ctx)
	for _, outside := range prices.Venues(q.base, q.quote) {
		result.add(q.marketReference(outside), false)
	}
	for _, problem := range prices.Problems {
		result.Warnings = append(result.Warnings, problem.String())
	}
	if q.amount != nil {
		result.Amount = new(q.base.Format(q.amount))
	}
	switch {
	case bookErr != nil:
		result.RankingUnavailableReason = new("order_book_incomplete")
	case len(result.References) == 0:
		result.RankingUnavailableReason = new("no_compatible_references")
	case q.amount == nil:
		result.RankingUnavailableReason = new("amount_not_supplied")
	case len(result.ExecutableReferences) == 0:
		result.RankingUnavailableReason = new("executable_liquidity_not_available")
	default:
		result.rank()
	}
	return result, nil
}

func (c *comparison) add(r reference, executable bool) {
	c.References = append(c.References, r)
	if executable {
		c.ExecutableReferences = append(c.ExecutableReferences, r)
	} else {
		c.ReferenceOnly = append(c.ReferenceOnly, r)
	}
}

func (c *comparison) addOrders(ctx context.Context, n *network.Network, q question) error {
	wallet, _ := n.WalletOr(nil)
	s, err := n.Book.Read(ctx, wallet)
	if err != nil {
		return err
	}
	pay, get := q.quote, q.base
	if q.side == order.Sell {
		pay, get = get, pay
	}
	offers := s.Offers(pay, get)
	shown := q.best(offers)
	var orders []*order.Order
	for _, offer := range shown {
		orders = append(orders, offer.Order)
	}
	if orders, err = n.Book.Reread(ctx, s, orders); err != nil {
		return err
	}
	for i, offer := range shown {
		offer.Order = orders[i]
		c.add(q.orderReference(offer), q.executable(offer))
	}
	c.OrdersCompared = len(offers)
	return nil
}

// best returns the best executable offers and the best of the rest, by price.
func (q question) best(offers []book.Offer) []book.Offer {
	book.SortByPrice(offers)
	var shown []book.Offer
	room := map[bool]int{true: shownExecutable, false: shownOthers}
	for _, offer := range offers {
		if executable := q.executable(offer); room[executable] > 0 {
			room[executable]--
			shown = append(shown, offer)
		}
	}
	return shown
}

func (q question) executable(offer book.Offer) bool {
	switch {
	case q.amount == nil:
		return offer.Fillable()
	case q.side == order.Sell:
		return offer.Takes(q.amount)
	}
	return offer.Takes(offer.Payment(q.amount))
}

func (q question) orderReference(offer book.Offer) reference {
	o := offer.Order
	r := reference{
		ID: "chainwhisper:" + o.ID.String(), Venue: "chainwhisper", Source: "order", describedPair: q.pair,
		Price: offer.Rate().Per(q.base).Exact(), OriginalBasis: quotePerBase,
		ObservedAt: *timefmt.FormatUnix(max(o.CreatedAt, 1)), ExpiresAt: timefmt.FormatUnix(o.ExpiresAt),
		Executable: offer.Fillable(), Order: o.ID.Identity(),
	}
	if offer.Side != "" {
		r.ID += ":" + string(offer.Side)
	}
	if !o.Offer.Is(q.base) {
		r.OriginalBasis = "base_per_quote"
	}
	if base, quote := offer.Size(q.base); base != nil {
		r.LiquidityChecked, r.AvailableBaseAmount, r.AvailableQuoteAmount = true, new(q.base.Format(base)), new(q.quote.Format(quote))
	}
	if q.amount != nil {
		r.CanExecuteAmount = new(q.executable(offer))
	}
	switch {
	case offer.Own:
		r.Note = "The wallet's own order."
	case o.Hidden():
		r.Note = "Hidden liquidity: a fill may be smaller than asked."
	}
	return r
}

func (q question) marketReference(outside price.Price) reference {
	r := reference{
		ID: string(outside.Venue) + ":" + q.base.ID() + ":" + q.quote.ID(), Venue: string(outside.Venue), Source: "market",
		describedPair: q.pair, Price: amount.Price(outside.Value), OriginalBasis: quotePerBase,
		ObservedAt: timefmt.Format(outside.ObservedAt), ExpiresAt: new(timefmt.Format(outside.ExpiresAt)),
	}
	if outside.Venue == price.Carbon {
		r.Note = "Undated: observedAt is when it was fetched."
	}
	return r
}

func (c *comparison) rank() {
	c.Ranking = &ranking{
		Basis: quotePerBase, Side: c.Side, Amount: *c.Amount, BestReferenceID: c.ExecutableReferences[0].ID,
		Rationale: "Best price among all open orders that take the whole amount; ties go to the newest.",
	}
	for _, r := range c.ExecutableReferences {
		c.Ranking.RankedReferenceIDs = append(c.Ranking.RankedReferenceIDs, r.ID)
	}
}
