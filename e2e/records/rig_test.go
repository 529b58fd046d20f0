// Package records tests what a real signer keeps of its work on the sandbox chain: its
// receipts, and what its panel shows.
package records

import (
	"context"
	"encoding/json"
	"math/big"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/internal/testkit/chaintest"
	"chainwhisper/planner/venue"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/config"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/tool"
	"chainwhisper/sandbox"
	"chainwhisper/signer/api"
	"chainwhisper/signer/owner"
)

const agent = "tester"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// rig is a signer whose owner approves everything, until declining is set.
type rig struct {
	*chaintest.Sandbox
	t         *testing.T
	signer    *sandbox.Signer
	client    *api.Client
	venue     *venue.Venue
	wallet    common.Address
	other     chaintest.Trader
	declining atomic.Bool
	// typed is what the owner types into each field.
	typed atomic.Pointer[owner.Values]
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	// A socket's path must be short, and a test's own directory is not.
	directory := must(os.MkdirTemp("", "records"))
	t.Cleanup(func() { must(0, os.RemoveAll(directory)) })
	r := &rig{Sandbox: chaintest.New(t), t: t, client: api.NewClient(directory)}
	r.signer = must(sandbox.Serve(t.Context(), directory, r.URL))
	t.Cleanup(func() { must(0, r.signer.Close()) })
	r.venue = must(venue.New(must(config.At(directory).Network()), time.Now))
	r.wallet, r.other = r.signer.State().Wallet, r.Trader("other")
	go r.answer(t.Context(), r.signer.Watch(t.Context()))
	return r
}

func (r *rig) answer(ctx context.Context, changes <-chan struct{}) {
	approvals := r.signer.Approvals()
	for {
		select {
		case <-ctx.Done():
			return
		case <-changes:
		}
		for _, request := range approvals.Requests() {
			var err error
			switch {
			case request.Progress != nil:
			case r.declining.Load():
				approvals.Decline(request.ID)
			case request.Incomplete:
				err = approvals.Revise(request.ID, *r.typed.Load())
			default:
				err = approvals.Approve(owner.Approval{ID: request.ID, Revision: request.Revision, Acknowledged: true})
			}
			if err != nil && ctx.Err() == nil {
				r.t.Errorf("answering %q: %v", request.Title, err)
				approvals.Decline(request.ID)
			}
		}
	}
}

func (r *rig) call(as, name string, arguments any) tool.Result {
	return must(r.client.Call(r.t.Context(), as, name, must(json.Marshal(arguments))))
}

func decode[T any](r *rig, result tool.Result) (value T) {
	r.t.Helper()
	if result.IsError {
		r.t.Fatalf("refused: %s", result.Body)
	}
	must(0, json.Unmarshal(result.Body, &value))
	return value
}

// plan seals the intents as the planner would.
func (r *rig) plan(intents ...action.Intent) string {
	for i := range intents {
		confidential := slices.ContainsFunc(intents[i].Slots(), func(s action.Slot) bool { return s.Confidential })
		intents[i].Wallet, intents[i].AgentProvided = r.wallet, confidential && !intents[i].OwnerTypes
	}
	facts := must(action.Gather(r.t.Context(), r.Client, intents, nil))
	return must(must(r.venue.Plans()).Seal(action.Pin(intents, facts), r.wallet, "test", time.Time{})).OperationID
}

func (r *rig) execute(id, policyID string) (op api.Operation) {
	arguments := map[string]string{"operationId": id}
	if policyID != "" {
		arguments["policyId"] = policyID
	}
	must(0, json.Unmarshal(r.call(agent, api.ExecuteAction.Name, arguments).Body, &op))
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
	one := must(in.Offer.Parse("", "1"))
	in.Buy = &order.Terms{BaseAmount: one, QuoteAmount: must(in.Request.Parse("", buy))}
	in.Sell = &order.Terms{BaseAmount: one, QuoteAmount: must(in.Request.Parse("", sell))}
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
		in.Side = map[bool]order.Side{true: order.Sell, false: order.Buy}[asset.Is(in.Order.Offer)]
	}
	return in
}

func (r *rig) cancel(id order.ID) action.Intent {
	return action.NewUpdate(r.wallet, r.Order(id), action.Cancel)
}
