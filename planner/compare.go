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
