package swap

import (
	"chainwhisper/planner/prepare"
	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
)

// quoted is the status of a selection that was asked for without a plan.
const quoted prepare.Status = "quote"

type result struct {
	prepare.Result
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
	Fills                 []fill          `json:"fills,omitempty"`
}

type fill struct {
	Order      order.ID `json:"order"`
	SellAmount string   `json:"sellAmount"`
	BuyAmount  string   `json:"buyAmount"`
}

func (q request) selection(r route, candidates int, g guard) *selection {
	payment, output := r.totals()
	s := &selection{
		Source: "one-off", InputMode: "sell", SellAsset: q.pay, BuyAsset: q.get,
		SellAmount: q.pay.Format(payment), BuyAmount: q.get.Format(output),
		Price: amount.Price(r.price()), PriceBasis: "sell_per_buy", VisibleCandidateCount: candidates,
	}
	if q.exactOutput {
		s.InputMode = exactOutput
	}
	if excess := g.excess(r.price()); excess != nil {
		s.ReferencePrice, s.OverReference = amount.Short(g.reference), amount.Percent(excess)
	}
	if len(r) > 1 {
		s.Source = "split"
		for _, l := range r {
			s.Fills = append(s.Fills, fill{l.Order.ID, q.pay.Format(l.payment), q.get.Format(l.output)})
		}
		return s
	}
	s.Order, s.OrderType = new(r[0].Order.ID), r[0].Order.Type()
	if r[0].Side != "" {
		s.Source, s.RecurringSide = "recurring", new(r[0].Side)
	}
	return s
}
