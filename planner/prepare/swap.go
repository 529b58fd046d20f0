package prepare

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/planner/network"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/book"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/route"
)

const (
	// maxAttempts bounds how many routes are tried when they fail simulation or change under us.
	maxAttempts = 8
	limitField  = "limitPrice"
)

type swapArguments struct {
	SellAsset  *manifest.Asset `json:"sellAsset" desc:"Symbol or address of what you pay."`
	BuyAsset   *manifest.Asset `json:"buyAsset" desc:"What you receive."`
	Amount     string          `json:"amount" desc:"Decimal string of whole tokens."`
	InputMode  string          `json:"inputMode" enum:"sell,buy" default:"sell" desc:"Whether amount is of sellAsset or of buyAsset."`
	LimitPrice string          `json:"limitPrice" desc:"Most sellAsset to pay for ONE buyAsset, as a decimal string."`
	QuoteOnly  bool            `json:"quoteOnly" desc:"Return the selection without a plan."`
	Split      bool            `json:"split" desc:"Allow up to 12 orders under one review; not atomic."`
	walletArgument
}

func (args swapArguments) request() (q route.Request, err error) {
	q = route.Request{Pay: args.SellAsset, Get: args.BuyAsset, ExactOutput: args.InputMode == "buy", Split: args.Split}
	counted := q.Pay
	if q.ExactOutput {
		counted = q.Get
	}
	q.Amount, err = counted.ParsePositive("amount", args.Amount)
	return q, cmp.Or(args.checkAssets(), err)
}

func (args swapArguments) checkAssets() error {
	untradable := func(field string, asset *manifest.Asset) error {
		return fault.New(fault.Unsupported, "the escrows cannot move %s", asset).At(field).Then("Choose another asset.")
	}
	switch {
	case args.SellAsset.Is(args.BuyAsset):
		return fault.Invalid("buyAsset", "buyAsset must differ from sellAsset")
	case !args.SellAsset.Tradable():
		return untradable("sellAsset", args.SellAsset)
	case !args.BuyAsset.Tradable():
		return untradable("buyAsset", args.BuyAsset)
	}
	return nil
}

func (args swapArguments) limit() (*big.Rat, error) {
	if args.LimitPrice == "" {
		return nil, nil
	}
	limit, err := amount.ParseDecimal(args.LimitPrice)
	if err != nil {
		return nil, fault.Invalid(limitField, "%s %v", limitField, err)
	}
	if limit.Sign() == 0 {
		return nil, fault.Invalid(limitField, "%s must be more than 0", limitField).Then("Leave it out for no limit.")
	}
	return limit, nil
}

// search is one swap on its way to a plan.
type search struct {
	route.Guard
	network   *network.Network
	wallet    common.Address
	quoteOnly bool
	// failed has the orders whose fills did not pass simulation.
	failed []order.ID
}

func swap(ctx context.Context, n *network.Network, args swapArguments) (swapResult, error) {
	d := newDraft(n, action.Fill, args.walletArgument)
	if args.QuoteOnly {
		d.missing = nil // A quote needs no wallet.
	}
	d.require(args.SellAsset != nil, "sellAsset", "Name the asset to pay.")
	d.require(args.BuyAsset != nil, "buyAsset", "Name the asset to receive.")
	d.require(args.Amount != "", "amount", "Give the amount to pay, or with inputMode buy the amount to receive.")
	if len(d.missing) > 0 {
		return swapResult{Result: Result{Status: NeedsInput, Missing: d.missing}}, nil
	}
	q, badRequest := args.request()
	limit, badLimit := args.limit()
	if err := cmp.Or(badRequest, badLimit); err != nil {
		return swapResult{}, err
	}
	snapshot, err := n.Book.Read(ctx, d.Wallet)
	if err != nil {
		return swapResult{}, err
	}
	s := &search{Guard: route.NewGuard(q, limit, n.Prices.Snapshot(ctx)), network: n, wallet: d.Wallet, quoteOnly: args.QuoteOnly}
	if s.LooksInverted() {
		return swapResult{}, s.invertedLimit()
	}
	return s.run(ctx, snapshot)
}

func (s *search) run(ctx context.Context, snapshot *book.Snapshot) (swapResult, error) {
	for attempt := 1; ; attempt++ {
		answer, tried, err := s.try(ctx, snapshot)
		switch {
		case tried == nil || attempt == maxAttempts:
			return answer, err
		case err == nil && answer.Status == Unsupported:
			// Only a plan's first fill is simulated.
			s.failed = append(s.failed, tried[0].Order.ID)
		case fault.Is(err, fault.Unsupported), fault.Is(err, fault.InvalidInput):
			var moved bool
			if snapshot, moved = s.recheck(ctx, tried); !moved {
				return answer, err
			}
		default:
			return answer, err
		}
	}
}

func (s *search) offers(snapshot *book.Snapshot) []book.Offer {
	return slices.DeleteFunc(snapshot.Offers(s.Pay, s.Get), func(offer book.Offer) bool { return slices.Contains(s.failed, offer.Order.ID) })
}

// try answers from one snapshot. It also returns the route if it got as far as planning one.
func (s *search) try(ctx context.Context, snapshot *book.Snapshot) (answer swapResult, tried route.Route, err error) {
	offers := s.offers(snapshot)
	best, candidates := s.Choose(offers)
	if best == nil {
		return s.unsupported(s.whyNone(offers)), nil, nil
	}
	switch worst := best.WorstRate(); {
	case s.Allows(worst):
	case s.Limit != nil:
		return s.unsupported(fmt.Sprintf("No fill meets %s: %s.", limitField, asks(worst))), nil, nil
	case !s.quoteOnly:
		return swapResult{}, nil, fault.New(fault.Unsupported, "%s", s.distance(worst)).At(limitField).
			Then("Try a smaller amount or place an order. Give limitPrice only if the owner accepts such a price.")
	}
	answer = swapResult{Result{Status: quoted}, s.selection(best, candidates)}
	if !s.quoteOnly {
		if answer.Result, err = plan(ctx, s.network, best.Intents(s.wallet), timing{}); err != nil {
			return swapResult{}, best, renamed(err)
		}
	}
	answer.Warnings = slices.Concat(s.priceWarnings(best.WorstRate()), s.passedOver(), answer.Warnings)
	return answer, best, nil
}

// recheck reads a refused route's orders afresh, since a rival may just have filled one, and
// reports whether that leads to another plan.
func (s *search) recheck(ctx context.Context, tried route.Route) (*book.Snapshot, bool) {
	var doubted []order.ID
	for _, l := range tried {
		doubted = append(doubted, l.Order.ID)
	}
	snapshot, err := s.network.Book.Read(ctx, s.wallet, doubted...)
	if err != nil {
		return nil, false
	}
	best, _ := s.Best(s.offers(snapshot))
	// Intents hold nothing that fails to encode.
	before, _ := json.Marshal(tried.Intents(s.wallet))
	after, _ := json.Marshal(best.Intents(s.wallet))
	return snapshot, !bytes.Equal(before, after)
}

// renamed points a fill's refusal at this tool's own argument.
func renamed(err error) error {
	if refusal := fault.From(err); refusal.Field == action.InputAmount {
		return refusal.At("amount")
	}
	return err
}

// quoted is the status of a selection that was asked for without a plan.
const quoted Status = "quote"

type swapResult struct {
	Result
	Selection *selection `json:"selection"`
}

// selection totals a route. A split names no order of its own, and lists its fills instead.
type selection struct {
	Source                string          `json:"source"`
	Order                 *order.ID       `json:"order"`
	OrderType             order.Type      `json:"orderType,omitempty"`
	RecurringSide         *order.Side     `json:"recurringSide"`
	InputMode             string          `json:"inputMode"`
	SellAsset             *manifest.Asset `json:"sellAsset"`
	BuyAsset              *manifest.Asset `json:"buyAsset"`
	SellAmount            string          `json:"sellAmount"`
	BuyAmount             string          `json:"buyAmount"`
	Price                 string          `json:"price"`
	PriceBasis            string          `json:"priceBasis"`
	ReferencePrice        string          `json:"referencePrice,omitempty"`
	OverReference         string          `json:"overReference,omitempty"`
	VisibleCandidateCount int             `json:"visibleCandidateCount"`
	Fills                 []splitFill     `json:"fills,omitempty"`
}

type splitFill struct {
	Order      order.ID `json:"order"`
	SellAmount string   `json:"sellAmount"`
	BuyAmount  string   `json:"buyAmount"`
}

func (s *search) selection(r route.Route, candidates int) *selection {
	payment, output := r.Totals()
	shown := &selection{
		Source: "one-off", InputMode: "sell", SellAsset: s.Pay, BuyAsset: s.Get,
		SellAmount: s.Pay.Format(payment), BuyAmount: s.Get.Format(output),
		Price: r.Rate().Exact(), PriceBasis: "sell_per_buy", VisibleCandidateCount: candidates,
	}
	if s.ExactOutput {
		shown.InputMode = "buy"
	}
	if s.Reference != nil {
		shown.ReferencePrice, shown.OverReference = amount.Short(s.Reference), amount.Percent(r.Rate().Over(s.Reference))
	}
	if len(r) > 1 {
		shown.Source = "split"
		for _, l := range r {
			shown.Fills = append(shown.Fills, splitFill{l.Order.ID, s.Pay.Format(l.Paid), s.Get.Format(l.Received)})
		}
		return shown
	}
	shown.Order, shown.OrderType = new(r[0].Order.ID), r[0].Order.Type()
	if r[0].Side != "" {
		shown.Source, shown.RecurringSide = "recurring", new(r[0].Side)
	}
	return shown
}

func (s *search) invertedLimit() error {
	return fault.Invalid(limitField, "%s is the most %s to pay for one %s, whose reference price is %s; this one looks upside down",
		limitField, s.Pay, s.Get, amount.Short(s.Reference)).Then(fmt.Sprintf("If so, give %s.", amount.Short(new(big.Rat).Inv(s.Limit))))
}

func asks(worst order.Rate) string {
	return fmt.Sprintf("the book asks up to %s %s for one %s", amount.Short(worst.Value()), worst.Quote, worst.Base)
}

func (s *search) distance(worst order.Rate) string {
	return fmt.Sprintf("%s, %s above the reference price of %s", asks(worst), amount.Percent(worst.Over(s.Reference)), amount.Short(s.Reference))
}

func (s *search) priceWarnings(worst order.Rate) []string {
	switch {
	case s.FarFromReference(worst):
		return []string{"Poor price: " + s.distance(worst) + "."}
	case s.Unpriced != nil && s.Limit == nil:
		return []string{"The price is unchecked, as " + fault.From(s.Unpriced).Message + "."}
	}
	return nil
}

func (s *search) unsupported(reason string) swapResult {
	return swapResult{Result: Result{Status: Unsupported, Reason: reason, Warnings: s.passedOver()}}
}

func (s *search) passedOver() []string {
	if len(s.failed) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("Orders passed over because their fills failed simulation: %d.", len(s.failed))}
}

func (s *search) whyNone(offers []book.Offer) string {
	splitting := s.Request
	splitting.Split = true
	switch split, _ := splitting.Best(offers); {
	case split != nil:
		return fmt.Sprintf("No single order takes the whole amount, but %d together do: call again with split true.", len(split))
	case len(s.failed) > 0:
		return "ETH_CALL_SIMULATION_FAILED"
	case !slices.ContainsFunc(offers, book.Offer.Fillable):
		return fmt.Sprintf("Nobody else has a visible public order that gives %s for %s. Place one with chainwhisper_prepare_create_trade.", s.Get, s.Pay)
	}
	return fmt.Sprintf("Neither one order nor a split of up to %d takes this amount. See their sizes with chainwhisper_order_book.", route.MaxLegs)
}
