package dashboard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/big"
	"strings"
	"time"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/ledger"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/price"
	"chainwhisper/signer/owner"
)

const holdingsAge = 30 * time.Second

// Holdings returns the balances and the orders that hold funds. If they cannot be read, it
// returns the last good reading and says why.
func (d *Dashboard) Holdings(ctx context.Context) (shown owner.Holdings) {
	good, err := d.holdings.get(ctx, d, holdingsAge, d.readHoldings)
	if good != nil {
		shown = good.value
		shown.ReadAt = good.started
	}
	if err != nil {
		shown.Stale = fault.From(err).Message
	}
	return shown
}

func (d *Dashboard) readHoldings(ctx context.Context) (r owner.Holdings, err error) {
	key, encrypted := d.PrivacyKey(), map[string]node.Result[*big.Int]{}
	holdings, err := ledger.ReadHoldings(ctx, d.Node, d.Wallet, func(b *node.Batch) {
		d.Prices.Queue(b)
		for _, asset := range manifest.Assets() {
			if asset.IsPrivate() && !key.IsZero() {
				encrypted[asset.Symbol] = ledger.ReadPrivateBalance(b, asset, d.Wallet, key)
			}
		}
	})
	if err != nil {
		return r, err
	}
	prices := d.Prices.Snapshot(ctx)
	for _, holding := range holdings.Assets {
		balance := owner.Balance{Asset: holding.Asset, Amount: holding.Balance}
		if holding.Asset.IsPrivate() {
			balance.Amount, balance.Problem = privateBalance(encrypted[holding.Asset.Symbol])
		}
		balance.USD = dollars(prices, action.Leg{Asset: balance.Asset, Amount: balance.Amount})
		r.Balances = append(r.Balances, balance)
	}
	r.Orders, err = d.describeOrders(ctx, holdings, key)
	return r, err
}

func privateBalance(read node.Result[*big.Int]) (units *big.Int, problem string) {
	if read.Get == nil {
		return nil, "Private trading is not enabled yet."
	}
	switch units, err := read.Get(); {
	case errors.Is(err, coti.ErrWrongKey):
		return nil, "The balance is encrypted for another key. Enable private trading again to set the token up."
	case err != nil:
		return nil, "The node did not give the balance."
	default:
		return units, ""
	}
}

// dollars returns a leg's value, or nil if its amount or its price is not known.
func dollars(prices *price.Snapshot, leg action.Leg) *big.Rat {
	if leg.Amount == nil {
		return nil
	}
	return prices.Worth(leg.Asset, leg.Asset.Whole(leg.Amount))
}

// describeOrders opens what the chain hides of the wallet's own orders. An amount that does not open is left out.
func (d *Dashboard) describeOrders(ctx context.Context, holdings *ledger.Holdings, key coti.Key) (shown []owner.OpenOrder, err error) {
	err = d.Node.ReadAt(ctx, holdings.Head, func(b *node.Batch) {
		for _, o := range holdings.Orders {
			var sealed node.Result[*action.Sealed]
			var summary node.Result[order.Summary]
			switch {
			case key.IsZero():
			case o.Direct != nil:
				sealed = action.ReadSealed(b, d.Wallet, o.ID)
			case o.Hidden():
				summary = order.ReadSummary(b, o.ID, o.Maker, d.Wallet)
			}
			b.After(func() error {
				terms := ifRead(sealed).Own(o, key)
				funds, _ := o.Deposit(terms.Offer.Amount, ifRead(summary).Inventory, key)
				request := cmp.Or(o.RemainingRequest, terms.Request.Amount)
				if o.Recurring != nil {
					request = funds[1].Amount
				}
				shown = append(shown, describeOrder(o, funds[0].Amount, request, holdings.Head.Now(d.Now())))
				return nil
			})
		}
	})
	return shown, err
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

// describeOrder takes what an order holds of its offer or base, and of its request or quote. For a
// one-off order the second is what it asks. An amount is nil where it cannot be read.
func describeOrder(o *order.Order, offer, request *big.Int, now time.Time) owner.OpenOrder {
	shown := owner.OpenOrder{ID: o.ID, Status: o.StatusAt(now)}
	details := []string{orderKind(o)}
	if r := o.Recurring; r != nil {
		shown.Summary = fmt.Sprintf("Quote with %s and %s", glance(o.Offer, offer), glance(o.Request, request))
		buy, sell := rate(o, r.Buy.BaseAmount, r.Buy.QuoteAmount), rate(o, r.Sell.BaseAmount, r.Sell.QuoteAmount)
		shown.Detail = strings.Join(append(details, fmt.Sprintf("buys at %s and sells at %s %s per %s", buy, sell, o.Request, o.Offer)), ", ")
		return shown
	}
	shown.Summary = fmt.Sprintf("Sell %s for %s", glance(o.Offer, offer), glance(o.Request, request))
	unitPrice := order.NewRate(o.Offer, cmp.Or(o.OfferAmount, offer), o.Request, cmp.Or(o.RequestAmount, request)).Usual()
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
