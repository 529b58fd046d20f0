package private

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/ledger"
	"chainwhisper/runtime/link"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/signer/api"
	"chainwhisper/signer/owner"
)

const (
	oneOffRoute    = "one-off"
	recurringRoute = "recurring"
)

// ErrNoKey means that nothing can be decrypted or encrypted yet.
var ErrNoKey = fault.New(fault.PrivacySetupRequired, "private trading is not enabled for this wallet").
	Then("Ask the owner to enable private trading in the ChainWhisper app.")

// Balances decrypts the wallet's balances of private tokens, all at one block.
func (k *Keeper) Balances(ctx context.Context, client *node.Client, assets []*manifest.Asset) ([]api.PrivateBalance, error) {
	results := make([]node.Result[*big.Int], len(assets))
	_, err := client.Read(ctx, func(b *node.Batch) {
		for i, asset := range assets {
			results[i] = ledger.ReadPrivateBalance(b, asset, k.wallet.Address(), k.Key())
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
	var summary order.Summary
	head, err := client.Read(ctx, func(b *node.Batch) {
		order.Read(b, known.ID).Into(&o)
		action.ReadSealed(b, wallet, known.ID).Into(&sealed)
		if known.Hidden() {
			order.ReadSummary(b, known.ID, known.Maker, wallet).Into(&summary)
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
	var receipts []order.Receipt
	if state.ReceiptTotal = summary.Receipts.String(); summary.Receipts.Sign() > 0 {
		if receipts, err = k.receipts(ctx, client, head, o, q.FromBlock); err != nil {
			return nil, undecryptable(err)
		}
	}
	k.addReceipts(state, o, receipts, q.ReceiptLimit)
	return state, nil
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

func (k *Keeper) addInventory(state *api.PrivateOrder, o *order.Order, summary order.Summary) error {
	targets := []*string{&state.RemainingOffer}
	if o.Recurring != nil {
		targets = []*string{&state.BaseInventory, &state.QuoteInventory}
	}
	deposit, err := o.Deposit(nil, summary.Inventory, k.Key())
	for i, funds := range deposit {
		if funds.Confidential && funds.Amount != nil {
			*targets[i] = funds.Amount.String()
		}
	}
	return err
}

func (k *Keeper) receipts(ctx context.Context, client *node.Client, head node.Head, o *order.Order, from uint64) ([]order.Receipt, error) {
	if from > head.Number {
		return nil, nil
	}
	created, err := order.BlockBefore(ctx, client, head, o)
	if err != nil {
		return nil, err
	}
	logs, err := client.ScanLogs(ctx, order.ReceiptFilter(o.ID, k.wallet.Address(), max(from, created), head.Number))
	if err != nil {
		return nil, err
	}
	return order.Receipts(logs, o.ID, k.wallet.Address(), k.Key())
}

// addReceipts lists the newest receipts, oldest first, and sums all of them.
func (k *Keeper) addReceipts(state *api.PrivateOrder, o *order.Order, receipts []order.Receipt, limit int) {
	isMaker := o.Maker == k.wallet.Address()
	offered, requested := new(big.Int), new(big.Int)
	for _, receipt := range receipts {
		offered.Add(offered, receipt.Offer)
		requested.Add(requested, receipt.Request)
		state.Receipts = append(state.Receipts, receiptOf(receipt, o, isMaker))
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
}

func receiptOf(fill order.Receipt, o *order.Order, isMaker bool) api.FillReceipt {
	r := api.FillReceipt{FillIndex: fill.Index.String(), Filler: fill.Filler, TransactionHash: fill.Log.TxHash, BlockNumber: uint64(fill.Log.BlockNumber)}
	if o.Recurring == nil {
		r.Offer, r.Request = fill.Offer.String(), fill.Request.String()
		if isMaker {
			r.RemainingOffer = fill.RemainingOffer.String()
		}
		return r
	}
	r.Side, r.Base, r.Quote = order.Sell, fill.Offer.String(), fill.Request.String()
	if fill.MakerBuys {
		r.Side = order.Buy
	}
	if isMaker {
		r.RemainingBase, r.RemainingQuote = fill.RemainingOffer.String(), fill.RemainingRequest.String()
	}
	return r
}

// Query is a checked request to decrypt either Assets or Order.
type Query struct {
	Assets       []*manifest.Asset
	Order        order.ID
	FromBlock    uint64
	ReceiptLimit int
}

// ParseQuery checks an agent's query.
func ParseQuery(m *manifest.Manifest, given api.PrivateQuery) (Query, error) {
	if given.Kind == api.BalancesQuery {
		return Query{Assets: given.Assets}, checkAssets(given)
	}
	if len(given.Assets) > 0 {
		return Query{}, fault.Invalid("query.assets", "assets belongs to a query of kind balances")
	}
	id, err := queriedOrder(m, given)
	return Query{Order: id, FromBlock: uint64(given.FromBlock), ReceiptLimit: given.ReceiptLimit}, err
}

func checkAssets(given api.PrivateQuery) error {
	const field = "query.assets"
	if given.Order != "" || given.Route != "" || given.OrderID != "" {
		return fault.Invalid("query.kind", "a query of kind balances takes assets alone").Then("For an order, use kind order.")
	}
	if len(given.Assets) == 0 || slices.Contains(given.Assets, nil) {
		return fault.Invalid(field, "name 1 to 16 private tokens, such as p.COTI")
	}
	for i, asset := range given.Assets {
		if !asset.IsPrivate() {
			return fault.Invalid(field, "%s is not a private token", asset).Then("Read public balances with chainwhisper_balances.")
		}
		if slices.ContainsFunc(given.Assets[:i], asset.Is) {
			return fault.Invalid(field, "%s is named twice", asset)
		}
	}
	return nil
}

func queriedOrder(m *manifest.Manifest, given api.PrivateQuery) (order.ID, error) {
	switch {
	case given.Order != "" && given.Route == "" && given.OrderID == "":
		return link.ParseOrder(m, "query.order", string(given.Order))
	case given.Order != "" || given.Route == "" || given.OrderID == "":
		return order.ID{}, fault.Invalid("query.order", "give either order, or both route and orderId")
	}
	escrow := manifest.PrivateEscrow
	if given.Route == recurringRoute {
		escrow = manifest.RecurringEscrow
	}
	return order.ParseID("query.orderId", manifest.Hex(escrow.Address()), string(given.OrderID))
}

// Key is equal for queries that disclose the same.
func (q Query) Key() string { return fmt.Sprint(q.Scope(), q.FromBlock, " ", q.ReceiptLimit) }

// Scope names what the query discloses, without any value.
func (q Query) Scope() string {
	if !q.Order.IsZero() {
		return "the private state of order " + q.Order.String()
	}
	return "the private balances of " + q.symbols()
}

func (q Query) symbols() string {
	var symbols []string
	for _, asset := range q.Assets {
		symbols = append(symbols, asset.Symbol)
	}
	slices.Sort(symbols)
	return strings.Join(symbols, ", ")
}

// Question asks the owner for consent. o is the queried order, if any. Nothing has been decrypted yet.
func (q Query) Question(o *order.Order) owner.Content {
	content := owner.Content{
		Title:  "Show private balances to the agent?",
		Button: "Show once",
		Notes: []string{
			"The amounts go to the agent, and so to whoever runs its model. That cannot be taken back.",
			"Nothing is signed or spent, and no key or access secret is shown.",
		},
	}
	if o == nil {
		content.Sections = []owner.Section{{Main: []owner.Row{{Label: "Balances of", Value: q.symbols()}}}}
		return content
	}
	shown := "Both amounts of its terms"
	if o.Hidden() {
		shown = "Its hidden size and inventory, where the wallet can read them, and the amounts of the wallet's fills"
	}
	content.Title = "Show an order's private amounts to the agent?"
	content.Sections = []owner.Section{{
		Main: []owner.Row{{Label: "Order", Value: o.ID.Short(), Exact: o.ID.String()}},
		Rows: []owner.Row{
			{Label: "Assets", Value: o.Offer.Symbol + " and " + o.Request.Symbol},
			{Label: "Maker", Value: o.Maker.Hex()},
			{Label: "The agent sees", Value: shown},
		},
	}}
	return content
}

// CheckOrder refuses an order that has nothing to decrypt.
func CheckOrder(o *order.Order) error {
	if o.Hidden() || o.Direct != nil {
		return nil
	}
	return fault.Invalid("query.order", "this order has no private state: all its amounts are public").Then("Read it with chainwhisper_get_order.")
}
