// Package records tests what a real signer keeps of its work on the sandbox chain: its
// receipts, and what its panel shows.
package records

import (
	"encoding/json"
	"math/big"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/internal/testkit"
	"chainwhisper/internal/testkit/chaintest"
	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/order"
	"chainwhisper/signer/api"
)

// rig is a hosted signer on an empty chain, with one other trader.
type rig struct {
	*chaintest.Sandbox
	t      *testing.T
	signer *testkit.Hosted
	agent  *testkit.Agent
	wallet common.Address
	other  chaintest.Trader
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	chain := chaintest.New(t)
	h := testkit.Connect(t, chain.URL).Host()
	return &rig{chain, t, h, h.Agent, h.Wallet, chain.Trader("other")}
}

// plan seals the intents as the planner would.
func (r *rig) plan(intents ...action.Intent) string {
	for i := range intents {
		confidential := slices.ContainsFunc(intents[i].Slots(), func(s action.Slot) bool { return s.Confidential })
		intents[i].Wallet, intents[i].AgentProvided = r.wallet, confidential && !intents[i].OwnerTypes
	}
	facts := check.Must(action.Gather(r.t.Context(), r.Client, intents, nil))
	return r.signer.Seal(action.Pin(intents, facts)...)
}

func (r *rig) execute(id, policyID string) (op api.Operation) {
	r.t.Helper()
	r.Check(json.Unmarshal([]byte(r.agent.Execute(id, policyID).Text), &op))
	return op
}

// do runs the intents to completion.
func (r *rig) do(intents ...action.Intent) api.Operation {
	r.t.Helper()
	op := r.execute(r.plan(intents...), "")
	if op.Status != "completed" {
		r.t.Fatalf("%s: %s: %+v", intents[0].Kind, op.Status, op.Error)
	}
	return op
}

// open runs an intent that opens an order.
func (r *rig) open(in action.Intent) order.ID {
	r.t.Helper()
	return r.do(in).Result.Order.Handle
}

func (r *rig) offer(offer, request string, options ...chaintest.Option) action.Intent {
	in := action.Intent{Kind: action.CreateTrade, Access: order.Public, Amounts: map[string]*big.Int{}}
	in.Offer, in.Amounts[action.OfferAmount] = r.Amount(offer)
	in.Request, in.Amounts[action.RequestAmount] = r.Amount(request)
	for _, option := range options {
		option(&in)
	}
	return in
}

func (r *rig) quote(base, quote, buy, sell string, hidden bool) action.Intent {
	in := action.Intent{Kind: action.CreateRecurring, Access: order.Public, Hidden: hidden, Amounts: map[string]*big.Int{}}
	in.Offer, in.Amounts[action.BaseInventory] = r.Amount(base)
	in.Request, in.Amounts[action.QuoteInventory] = r.Amount(quote)
	one := check.Must(in.Offer.Parse("", "1"))
	in.Buy = &order.Terms{BaseAmount: one, QuoteAmount: check.Must(in.Request.Parse("", buy))}
	in.Sell = &order.Terms{BaseAmount: one, QuoteAmount: check.Must(in.Request.Parse("", sell))}
	return in
}

// on returns an intent about an existing order, with amounts given as name and value in turn.
func (r *rig) on(kind action.Kind, id order.ID, amounts ...string) action.Intent {
	in := action.Intent{Kind: kind, Order: r.Order(id), Amounts: map[string]*big.Int{}}
	for i := 0; i < len(amounts); i += 2 {
		_, in.Amounts[amounts[i]] = r.Amount(amounts[i+1])
	}
	return in
}

func (r *rig) fill(id order.ID, payment string) action.Intent {
	in := r.on(action.Fill, id, action.InputAmount, payment)
	if asset, _ := r.Amount(payment); in.Order.Recurring != nil {
		in.Side = order.Buy
		if asset.Is(in.Order.Offer) {
			in.Side = order.Sell
		}
	}
	return in
}

func (r *rig) cancel(id order.ID) action.Intent {
	return action.NewUpdate(r.wallet, r.Order(id), action.Cancel)
}
