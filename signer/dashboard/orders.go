package dashboard

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"strings"
	"time"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/ledger"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/signer/owner"
)

// deposit is what an order holds of its offer or base, and of its request or quote. For a
// one-off order the second is what it asks. An amount is nil where it cannot be read.
type deposit struct{ offer, request *big.Int }

// describeOrders opens what the chain hides of the wallet's own orders. An amount that does not open is left out.
func (d *Dashboard) describeOrders(ctx context.Context, holdings *ledger.Holdings, key coti.Key) (shown []owner.OpenOrder, err error) {
	err = d.Node.ReadAt(ctx, holdings.Head, func(b *node.Batch) {
		for _, o := range holdings.Orders {
			open := d.queueDeposit(b, o, key)
			b.After(func() error {
				shown = append(shown, describeOrder(o, open(), holdings.Head.Now(d.Now())))
				return nil
			})
		}
	})
	return shown, err
}

func (d *Dashboard) queueDeposit(b *node.Batch, o *order.Order, key coti.Key) func() deposit {
	var sealed node.Result[*action.Sealed]
	var summary node.Result[order.Summary]
	switch {
	case key.IsZero():
	case o.Direct != nil:
		sealed = action.ReadSealed(b, d.Wallet, o.ID)
	case o.Hidden():
		summary = order.ReadSummary(b, o.ID, o.Maker, d.Wallet)
	}
	return func() deposit {
		terms := ifRead(sealed).Own(o, key)
		funds, _ := o.Deposit(terms.Offer.Amount, ifRead(summary).Inventory, key)
		if o.Recurring != nil {
			return deposit{funds[0].Amount, funds[1].Amount}
		}
		return deposit{funds[0].Amount, cmp.Or(o.RemainingRequest, terms.Request.Amount)}
	}
}

// ifRead returns the zero value for a read that was not queued, or that failed.
func ifRead[T any](result node.Result[T]) (none T) {
	if result.Get != nil {
		if value, err := result.Get(); err == nil {
			return value
		}
	}
	return none
}

func describeOrder(o *order.Order, funds deposit, now time.Time) owner.OpenOrder {
	shown := owner.OpenOrder{ID: o.ID, Status: o.StatusAt(now)}
	details := []string{orderKind(o)}
	if r := o.Recurring; r != nil {
		shown.Summary = fmt.Sprintf("Quote with %s and %s", glance(o.Offer, funds.offer), glance(o.Request, funds.request))
		buy, sell := rate(o, r.Buy.BaseAmount, r.Buy.QuoteAmount), rate(o, r.Sell.BaseAmount, r.Sell.QuoteAmount)
		shown.Detail = strings.Join(append(details, fmt.Sprintf("buys at %s and sells at %s %s per %s", buy, sell, o.Request, o.Offer)), ", ")
		return shown
	}
	shown.Summary = fmt.Sprintf("Sell %s for %s", glance(o.Offer, funds.offer), glance(o.Request, funds.request))
	unitPrice := order.NewRate(o.Offer, cmp.Or(o.OfferAmount, funds.offer), o.Request, cmp.Or(o.RequestAmount, funds.request)).Usual()
	if unitPrice.Known() {
		details = append(details, unitPrice.Glance()+" "+unitPrice.Unit())
	}
	shown.Detail = strings.Join(append(details, expiry(o, now)), ", ")
	return shown
}

func orderKind(o *order.Order) string {
	kind := map[order.Access]string{order.Public: "Public", order.Unlisted: "Unlisted", order.Direct: "Direct"}[o.Access()]
	if o.Recurring != nil {
		kind += " recurring"
	}
	if o.Relation() == order.Counter {
		kind += " counter"
	}
	if o.Hidden() {
		return kind + " order of hidden size"
	}
	return kind + " order"
}

func expiry(o *order.Order, now time.Time) string {
	when := time.Unix(int64(min(o.ExpiresAt, 1<<40)), 0).Format("2 Jan 2006 15:04")
	switch {
	case o.ExpiresAt == 0:
		return "no expiry"
	case o.StatusAt(now) == order.Expired:
		return "expired " + when + " and still holds its deposit"
	}
	return "expires " + when
}

func rate(o *order.Order, offer, request *big.Int) string {
	if r := order.NewRate(o.Offer, offer, o.Request, request); r.Known() {
		return r.Glance()
	}
	return ""
}

func glance(asset *manifest.Asset, units *big.Int) string {
	if units == nil {
		return asset.Symbol
	}
	return asset.Glance(units)
}
