package private

import (
	"fmt"
	"slices"
	"strings"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/link"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/signer/api"
	"chainwhisper/signer/owner"
)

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
