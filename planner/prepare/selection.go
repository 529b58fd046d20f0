package prepare

import (
	"fmt"
	"math/big"
	"slices"

	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/book"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/route"
)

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
