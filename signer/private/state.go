package private

import (
	"context"
	"errors"
	"math/big"
	"time"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/secret/hidden"
	"chainwhisper/signer/api"
)

const (
	oneOffRoute    = "one-off"
	recurringRoute = "recurring"

	// scanSlack is how many blocks before an order's creation the search for its fills may start.
	scanSlack = 5_000
)

// ErrNoKey means that nothing can be decrypted or encrypted yet.
var ErrNoKey = fault.New(fault.PrivacySetupRequired, "private trading is not enabled for this wallet").
	Then("Ask the owner to enable private trading in the ChainWhisper app.")

// Balances decrypts the wallet's balances of private tokens, all at one block.
func (k *Keeper) Balances(ctx context.Context, client *node.Client, assets []*manifest.Asset) ([]api.PrivateBalance, error) {
	results := make([]node.Result[*big.Int], len(assets))
	_, err := client.Read(ctx, func(b *node.Batch) {
		for i, asset := range assets {
			results[i] = hidden.ReadBalance(b, asset, k.wallet.Address(), k.Key())
		}
	})
	if err != nil {
		return nil, err
	}
	var balances []api.PrivateBalance
	for i, asset := range assets {
		units, err := results[i].Get()
		if errors.Is(err, coti.ErrWrongKey) {
			return nil, fault.New(fault.PrivateTokenSetupRequired, "%s encrypts the wallet's balance for another key", asset).
				At("query.assets").Then("Ask the owner to enable private trading in the app, or leave this token out.")
		}
		if err != nil {
			return nil, undecryptable(err)
		}
		balances = append(balances, api.PrivateBalance{
			Symbol: asset.Symbol, Token: asset.Address, Decimals: asset.Decimals, AmountAtomic: units.String(), Amount: asset.Format(units),
		})
	}
	return balances, nil
}

// undecryptable words a failure to decrypt, and passes on any other error.
func undecryptable(err error) error {
	if errors.Is(err, coti.ErrWrongKey) || errors.Is(err, coti.ErrMalformed) {
		return fault.New(fault.PrivateInputUnavailable, "the chain's value does not open with the wallet's privacy key").Because(err)
	}
	return err
}

// Order decrypts what the wallet may read of an order that CheckOrder has passed.
func (k *Keeper) Order(ctx context.Context, client *node.Client, q Query, known *order.Order) (*api.PrivateOrder, error) {
	wallet := k.wallet.Address()
	var o *order.Order
	var sealed *action.Sealed
	var summary hidden.Summary
	head, err := client.Read(ctx, func(b *node.Batch) {
		order.Read(b, known.ID).Into(&o)
		action.ReadSealed(b, wallet, known.ID).Into(&sealed)
		if known.Hidden() {
			hidden.ReadSummary(b, known.ID, known.Maker, wallet).Into(&summary)
		}
	})
	if err != nil {
		return nil, err
	}
	state := k.outline(o)
	if !o.Hidden() {
		if err := sealed.FindDeposit(ctx, client, head, o); err != nil {
			return nil, err
		}
		state.Terms, err = k.terms(o, sealed)
		return state, err
	}
	if o.Recurring == nil && (o.Maker == wallet || o.Access() == order.Unlisted) {
		if state.Terms, err = k.terms(o, sealed); err != nil {
			state.TermsError = fault.From(err)
		}
	}
	if err := k.addInventory(state, o, summary); err != nil {
		return nil, undecryptable(err)
	}
	var logs []contract.Log
	if state.ReceiptTotal = summary.Receipts.String(); summary.Receipts.Sign() > 0 {
		if logs, err = k.fillLogs(ctx, client, head, o, q.FromBlock); err != nil {
			return nil, err
		}
	}
	return state, undecryptable(k.addFills(state, o, logs, q.ReceiptLimit))
}

// outline has the public part of an order's state.
func (k *Keeper) outline(o *order.Order) *api.PrivateOrder {
	state := &api.PrivateOrder{OrderID: o.ID.Number().String(), Order: o.ID, OrderType: o.Type(), Role: "none", ReceiptTotal: "0"}
	switch k.wallet.Address() {
	case o.Maker:
		state.Role = "maker"
	case o.Taker:
		state.Role = "participant"
	}
	if o.Recurring == nil {
		state.Route, state.OfferAsset, state.RequestAsset = oneOffRoute, o.Offer.Symbol, o.Request.Symbol
	} else {
		state.Route, state.BaseAsset, state.QuoteAsset = recurringRoute, o.Offer.Symbol, o.Request.Symbol
		state.ExecutionCount = &o.Recurring.Executions
	}
	return state
}

func (k *Keeper) terms(o *order.Order, sealed *action.Sealed) (*api.Terms, error) {
	opened, err := k.open(o, sealed)
	if err != nil {
		return nil, fault.From(err).At("query.order")
	}
	side := func(leg action.Leg) api.TermAmount {
		return api.TermAmount{
			Asset: leg.Asset.Symbol, Amount: leg.Asset.Format(leg.Amount), AmountAtomic: leg.Amount.String(),
			Unverified: leg.Unverified && o.Maker != k.wallet.Address(),
		}
	}
	terms := &api.Terms{Offer: side(opened.Offer), Request: side(opened.Request)}
	if terms.Offer.Unverified || terms.Request.Unverified {
		terms.Warning = "An unverified amount is only the maker's claim: the escrow may hold another."
	}
	return terms, nil
}

func (k *Keeper) addInventory(state *api.PrivateOrder, o *order.Order, summary hidden.Summary) error {
	if !summary.HasInventory {
		return nil
	}
	open := func(target *string, asset *manifest.Asset, value coti.CT) error {
		if !asset.IsPrivate() {
			return nil
		}
		units, err := k.Key().DecryptAmount(value)
		*target = units.String()
		return err
	}
	if o.Recurring == nil {
		return open(&state.RemainingOffer, o.Offer, summary.Remaining)
	}
	return errors.Join(open(&state.BaseInventory, o.Offer, summary.Base), open(&state.QuoteInventory, o.Request, summary.Quote))
}

func (k *Keeper) fillLogs(ctx context.Context, client *node.Client, head node.Head, o *order.Order, from uint64) ([]contract.Log, error) {
	if from > head.Number {
		return nil, nil
	}
	created, err := client.BlockBefore(ctx, head, time.Unix(int64(o.CreatedAt), 0), scanSlack)
	if err != nil {
		return nil, err
	}
	return client.ScanLogs(ctx, hidden.FillFilter(o.ID, k.wallet.Address(), max(from, created), head.Number))
}

// addFills lists the newest receipts, oldest first, and sums all of them.
func (k *Keeper) addFills(state *api.PrivateOrder, o *order.Order, logs []contract.Log, limit int) error {
	isMaker := o.Maker == k.wallet.Address()
	offered, requested := new(big.Int), new(big.Int)
	for _, log := range logs {
		fills, err := hidden.Fills(k.Key(), o.ID, k.wallet.Address(), []contract.Log{log})
		if err != nil {
			return err
		}
		for _, fill := range fills {
			offered.Add(offered, fill.Base)
			requested.Add(requested, fill.Quote)
			state.Receipts = append(state.Receipts, receiptOf(fill, log, o, isMaker))
		}
	}
	if o.Recurring == nil {
		state.FilledOffer, state.FilledRequest = offered.String(), requested.String()
	}
	if len(state.Receipts) > 0 && !isMaker {
		state.Role = "participant"
	}
	if extra := len(state.Receipts) - limit; extra > 0 {
		state.Receipts, state.ReceiptsTruncated = state.Receipts[extra:], true
	}
	return nil
}

func receiptOf(fill hidden.Fill, log contract.Log, o *order.Order, isMaker bool) api.FillReceipt {
	r := api.FillReceipt{FillIndex: fill.Index.String(), Filler: fill.Filler, TransactionHash: log.TxHash, BlockNumber: uint64(log.BlockNumber)}
	if o.Recurring == nil {
		r.Offer, r.Request = fill.Base.String(), fill.Quote.String()
		if isMaker {
			r.RemainingOffer = fill.RemainingBase.String()
		}
		return r
	}
	r.Side, r.Base, r.Quote = order.Buy, fill.Base.String(), fill.Quote.String()
	if fill.MakerSells {
		r.Side = order.Sell
	}
	if isMaker {
		r.RemainingBase, r.RemainingQuote = fill.RemainingBase.String(), fill.RemainingQuote.String()
	}
	return r
}
