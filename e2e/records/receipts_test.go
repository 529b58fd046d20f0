package records

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"chainwhisper/internal/testkit"
	"chainwhisper/internal/testkit/chaintest"
	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/portal"
	"chainwhisper/runtime/receipt"
	"chainwhisper/sandbox/control"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/wallet"
)

const byID = `{"operationId":%q}`

func (r *rig) receipt(id string) (json.RawMessage, receipt.Entry) {
	r.t.Helper()
	text := json.RawMessage(r.agent.Sign("get_receipt", byID, id).Get("receipt"))
	var entry receipt.Entry
	r.Check(json.Unmarshal(text, &entry))
	return text, entry
}

// verifyTool pastes a whole result of chainwhisper_get_receipt into chainwhisper_verify_receipt.
func (r *rig) verifyTool(pasted json.RawMessage) (verdict receipt.Verdict) {
	r.t.Helper()
	r.Check(json.Unmarshal([]byte(r.agent.Plan("verify_receipt", `{"receipt":%s,"checkChain":true}`, pasted).Get("data")), &verdict))
	return verdict
}

// audit exports the log, verifies it against the chain, and has each of the agent's receipts pass through both tools.
func (r *rig) audit() (file []byte, entries []receipt.Entry) {
	r.t.Helper()
	var out bytes.Buffer
	r.Check(r.signer.ExportReceipts(&out))
	var export struct{ Entries []receipt.Entry }
	r.Check(json.Unmarshal(out.Bytes(), &export))
	verdict := check.Must(receipt.Verify(r.t.Context(), bytes.NewReader(out.Bytes()), receipt.Options{Node: r.Client, Wallet: &r.wallet}))
	if !verdict.OK() || uint64(verdict.TransactionsChecked) != r.Nonce(r.wallet) {
		r.t.Errorf("the export of %d transactions: %v", r.Nonce(r.wallet), verdict)
	}
	for _, entry := range export.Entries {
		if entry.OperationID == "" || entry.Agent != testkit.AgentName {
			continue
		}
		result := json.RawMessage(r.agent.Sign("get_receipt", byID, entry.OperationID).Text)
		if verdict := r.verifyTool(result); !verdict.OK() {
			r.t.Errorf("%v\n%s", verdict, result)
		}
		if len(result) > 2000+4000*len(entry.Parts) {
			r.t.Errorf("%d bytes for %d parts", len(result), len(entry.Parts))
		}
	}
	return out.Bytes(), export.Entries
}

func (r *rig) convert(direction, amount string) action.Intent {
	asset, units := r.Amount(amount)
	i := slices.IndexFunc(manifest.Sandbox().Bridges, func(b manifest.Bridge) bool { return b.Public.Is(asset) })
	route := &action.Route{Pair: manifest.Sandbox().Bridges[i].Pair, Direction: direction}
	return action.Intent{Kind: action.PrivacyBridge, Route: route, Amounts: map[string]*big.Int{action.BridgeAmount: units}}
}

func TestASwapsReceiptAgreesWithTheChain(t *testing.T) {
	r := newRig(t)
	id := r.other.Offer("20000 COTI", "1010 USDC.e")
	before := check.Must(r.Balance(manifest.COTI(), r.wallet))
	op := r.do(r.fill(id, "101 USDC.e"))
	text, entry := r.receipt(op.OperationID)

	_, bought := r.Amount("2000 COTI")
	gas := before.Add(before, bought).Sub(before, check.Must(r.Balance(manifest.COTI(), r.wallet)))
	got := fmt.Sprint(entry.Agent, " ", entry.Authorisation.By, " ", entry.Parts[0].Outcome.Received, entry.Parts[0].Prices[0].VersusReference, " ", entry.Costs.Gas)
	if want := "tester owner [{COTI 2000 false}]-0.99% " + manifest.COTI().Format(gas); got != want || len(text) > 6000 {
		t.Errorf("%s in %d bytes, want %s", got, len(text), want)
	}
	if verdict := r.verifyTool(chaintest.Encoded("\ufeff```json\n" + string(text) + "\n```")); !verdict.OK() || verdict.TransactionsChecked != 2 || verdict.NotRecomputed != nil {
		t.Errorf("%+v", verdict)
	}
	another := r.signer.Home.Agent(t, "another")
	foreign, unknown := another.Sign("get_receipt", byID, op.OperationID), another.Sign("get_receipt", byID, "no-such-operation")
	if !foreign.IsError || foreign.Text != unknown.Text {
		t.Errorf("another agent got %s", foreign.Text)
	}

	// The wallet's own key can sign a consistent lie, but the node gives it away.
	key := check.Must(wallet.Throwaway(r.signer.Home.State))
	sealer := check.Must(receipt.NewSealer(manifest.Sandbox(), r.wallet, key.AuditKey(), key.SignDigest))
	for field, lie := range map[string]func(*receipt.Entry){
		"transactions[1].hash":    func(e *receipt.Entry) { e.Transactions[1].Hash[0]++ },
		"transactions[0].block":   func(e *receipt.Entry) { e.Transactions[0].Block++ },
		"transactions[0].gasUsed": func(e *receipt.Entry) { e.Transactions[0].GasUsed-- },
		"parts[0].steps[0].dataHash": func(e *receipt.Entry) {
			e.Transactions[0], e.Transactions[0].Step = e.Transactions[1], 0
		},
		"parts[0].outcome.received[0].amount": func(e *receipt.Entry) {
			_, more := r.Amount("2001 COTI")
			usdc, paid := r.Amount("101 USDC.e")
			e.Parts[0].Settle(action.Outcome{
				Paid: []action.Leg{{Asset: usdc, Amount: paid}}, Received: []action.Leg{{Asset: manifest.COTI(), Amount: more}}, Fee: new(big.Int),
			}, nil)
		},
	} {
		_, entry := r.receipt(op.OperationID)
		lie(&entry)
		entry.Total()
		forged := check.Must(sealer.Seal(entry)).JSON
		offline := check.Must(receipt.Verify(t.Context(), bytes.NewReader(forged), receipt.Options{}))
		if online := r.verifyTool(forged); !offline.OK() || online.Field != field {
			t.Errorf("%s: offline %v, with the node %v", field, offline, online)
		}
	}
}

func TestEveryPublicActionVerifies(t *testing.T) {
	r := newRig(t)
	edited := r.open(r.on(action.Edit, r.open(r.offer("50 USDC.e", "1000 COTI")), action.OfferAmount, "60 USDC.e", action.RequestAmount, "1200 COTI"))
	recurring := r.open(r.quote("1000 COTI", "50 USDC.e", "0.049", "0.051", false))
	r.other.Fill(recurring, "5.1 USDC.e")
	r.do(r.on(action.Edit, recurring, action.RemoveBase, "100 COTI"))
	r.do(r.fill(r.other.Quote("1000 COTI", "50 USDC.e", "0.049", "0.051"), "100 COTI"))
	counter := r.open(r.on(action.Counter, r.other.Offer("1000 COTI", "51 USDC.e"), action.OfferAmount, "50 USDC.e", action.RequestAmount, "1000 COTI"))
	r.do(r.fill(r.other.Offer("1000 COTI", "50 USDC.e", chaintest.For(r.wallet)), "50 USDC.e"))
	r.do(r.cancel(edited), r.cancel(recurring), r.cancel(counter))
	r.audit()
}

func TestEveryConversionVerifies(t *testing.T) {
	r := newRig(t)
	for _, amount := range []string{"2000 COTI", "100 USDC.e", "100 WISP"} {
		r.do(r.convert(portal.Shield, amount))
		r.do(r.convert(portal.Unshield, amount))
	}
	// The oracle moves between the approval and the call, which is therefore quoted again.
	id := r.stuck(r.convert(portal.Shield, "100 USDC.e"))
	r.Check(r.Advance(time.Second))
	r.Check(r.SetPrices(map[string]*big.Rat{"COTI": big.NewRat(51, 1000)}))
	r.Check(r.SetFaults(control.Faults{}))
	r.Mine()
	r.execute(id, "")
	text, _ := r.receipt(id)
	if verdict := r.verifyTool(text); !slices.Equal(verdict.NotRecomputed, []string{"parts[0].steps[1].dataHash"}) {
		t.Errorf("%v\n%s", verdict, text)
	}
	r.audit()
}

// Every private amount below has the digits 7351, and so would anything worked out from one.
func TestPrivateActionsVerifyAndLeakNothing(t *testing.T) {
	r := newRig(t)
	hidden := r.open(r.offer("7351.7351 p.COTI", "367.7351 p.USDC.e", chaintest.Hidden))
	unlisted := r.open(r.offer("7351.7351 p.COTI", "367.7351 p.USDC.e", func(in *action.Intent) { in.Access = order.Unlisted }))
	typed := r.offer("1 p.COTI", "1 p.USDC.e", chaintest.For(r.other.Address))
	typed.OwnerTypes, typed.Amounts = true, nil
	r.signer.Answer(testkit.Typing(owner.Values{action.OfferAmount: "7351.7351", action.RequestAmount: "367.7351"}))
	direct := r.open(typed)
	recurring := r.open(r.quote("7351.7351 p.COTI", "367.7351 p.USDC.e", "0.049", "0.051", true))
	r.do(r.on(action.Edit, recurring, action.AddBase, "7351.7351 p.COTI"))
	bought := r.do(r.fill(r.other.Offer("10000 p.COTI", "500 p.USDC.e", chaintest.Hidden), "7.351735 p.USDC.e"))
	r.do(r.fill(r.other.Offer("7351.7351 p.COTI", "367.7351 p.USDC.e", chaintest.For(r.wallet)), "367.7351 p.USDC.e"))
	r.do(r.cancel(hidden), r.cancel(unlisted), r.cancel(direct), r.cancel(recurring))

	r.signer.Answer(testkit.Decline)
	guarded := r.fill(r.other.Quote("1000 p.USDC.e", "1000 USDT", "1", "1", chaintest.Hidden), "73.517351 p.USDC.e")
	_, guarded.MinOutput = r.Amount("73.517351 USDT")
	declined := r.execute(r.plan(guarded), "")
	// The agent hears of a private shortage only if the owner agrees.
	r.signer.Answer(testkit.Approve)
	tooMuch := r.execute(r.plan(r.offer("73517351 p.COTI", "3677351 p.USDC.e", chaintest.Hidden)), "")
	if declined.Status != "declined" || tooMuch.ErrorCode != fault.PrivateInputUnavailable {
		t.Errorf("%+v, %+v", declined, tooMuch)
	}

	file, _ := r.audit()
	for _, digits := range []string{"7351.7351", "73517351", "367.7351", "3677351", "7.351735", "7351735", "73.517351", "147.0347", "1470347"} {
		if at := indexOfNumber(string(file), digits); at >= 0 {
			t.Errorf("the export shows %s", file[max(0, at-80):at+20])
		}
	}
	text, entry := r.receipt(bought.OperationID)
	verdict := r.verifyTool(text)
	if entry.Parts[0].Prices != nil || !slices.Contains(verdict.NotRecomputed, "parts[0].outcome.received") || !slices.Contains(verdict.NotRecomputed, "parts[0].steps[1].dataHash") {
		t.Errorf("%+v, %v", entry.Parts[0].Prices, verdict)
	}
}

// indexOfNumber finds digits at the start of a JSON value, where a hash cannot hold them by chance.
func indexOfNumber(file, digits string) int {
	return max(strings.Index(file, `:"`+digits), strings.Index(file, ":"+digits), strings.Index(file, " "+digits))
}

func TestAPolicysReceiptsNameIt(t *testing.T) {
	r := newRig(t)
	id := r.other.Offer("900000 COTI", "45045 USDC.e")
	r.do(r.fill(id, "1 USDC.e"))
	r.Check(r.signer.CreatePolicy(t.Context(), owner.PolicyDraft{Agent: testkit.AgentName, Preset: "conservative", Pairs: []string{"COTI/USDC.e"}, Duration: time.Hour}))
	policyID := r.signer.State().Policies[0].ID
	_, allowed := r.receipt(r.execute(r.plan(r.fill(id, "2 USDC.e")), policyID).OperationID)
	refusal := r.execute(r.plan(r.fill(id, "45000 USDC.e")), policyID)
	text, denied := r.receipt(refusal.OperationID)
	if allowed.Status != "completed" || allowed.Authorisation.By != receipt.ByPolicy || allowed.PolicyID != policyID {
		t.Errorf("%+v", allowed)
	}
	if denied.Authorisation != nil || denied.ErrorCode != refusal.ErrorCode || denied.Limit == "" || bytes.Contains(text, []byte(refusal.Error.Message)) {
		t.Errorf("%s for %+v", text, refusal.Error)
	}
	r.audit()
}

func TestAMessageLeavesNoTraceOfItsText(t *testing.T) {
	r := newRig(t)
	r.agent.Sign("send_order_message", `{"to":%q,"kind":"proposal","messageId":"m1","body":{"note":"lowest bid"}}`, r.other.Address)
	page, _, err := r.signer.History(t.Context(), "")
	r.Check(err)
	_, entry := r.receipt(page[0].OperationID)
	file, _ := r.audit()
	if entry.Parts[0].Outcome.MessageID == "" || bytes.Contains(file, []byte("lowest")) || bytes.Contains(file, []byte(page[0].OperationID)) {
		t.Errorf("%s", file)
	}
}

// stuck starts an operation whose transaction waits in the node's pool.
func (r *rig) stuck(in action.Intent) (operationID string) {
	operationID = r.plan(in)
	r.Check(r.SetFaults(control.Faults{HoldMining: true}))
	r.agent.Submit(operationID, "")
	r.awaitPool()
	return operationID
}

// awaitPool returns once the node has taken the newest bytes that the signer signed.
func (r *rig) awaitPool() {
	changes := r.signer.Watch(r.t.Context())
	for !slices.ContainsFunc(r.signer.State().Attention, func(a owner.Activity) bool { return a.Status.Label == "Confirming" }) {
		select {
		case <-changes:
		case <-time.After(time.Minute):
			r.t.Fatal("the transaction was never sent")
		}
	}
}

func TestReplacedAndRevertedTransactionsVerify(t *testing.T) {
	for remedy, fate := range map[owner.Remedy]receipt.Fate{
		owner.SpeedUp: receipt.Succeeded, owner.CancelTransaction: receipt.Cancelled, owner.Recheck: receipt.Reverted,
	} {
		t.Run(string(fate), func(t *testing.T) {
			r := newRig(t)
			target := r.other.Offer("5 USDC.e", "100 COTI")
			id := r.stuck(r.fill(target, "100 COTI"))
			r.agent.Sign("get_receipt", byID, id).Want("denial.code", fault.OperationInProgress)
			if fate == receipt.Reverted {
				r.other.Update(target, action.Cancel)
			}
			r.Check(r.signer.Remedy(t.Context(), id, remedy))
			r.awaitPool()
			r.Check(r.SetFaults(control.Faults{}))
			r.Mine()
			r.execute(id, "")
			if _, entry := r.receipt(id); entry.Transactions[0].Fate != fate {
				t.Errorf("%+v", entry.Transactions)
			}
			r.audit()
		})
	}
}

func TestRefusalsAndOwnerActionsAreInTheLog(t *testing.T) {
	r := newRig(t)
	id := r.other.Offer("20000 COTI", "1010 USDC.e")
	r.do(r.fill(id, "1.01 USDC.e"))
	r.execute(r.plan(r.fill(id, "101 USDC.e")), "no-such-policy")
	forged := r.fill(id, "1 USDC.e")
	forged.Wallet, forged.MinOutput = r.wallet, new(big.Int).Lsh(big.NewInt(1), 4000)
	r.execute(r.signer.Seal(forged), "")
	r.execute(r.signer.Seal(action.Intent{Kind: action.Fill, Wallet: r.wallet}), "")
	r.signer.Answer(testkit.Decline)
	r.execute(r.plan(r.fill(id, "101 USDC.e")), "")
	r.Check(r.signer.CutOff(testkit.AgentName))

	_, entries := r.audit()
	var got []string
	for _, e := range entries[1:] {
		got = append(got, strings.Join(strings.Fields(fmt.Sprint(e.Type, " ", e.By, " ", e.Status, " ", e.Abridged, " ", e.Authorisation != nil)), " "))
	}
	want := []string{
		"event owner false false", "operation completed false true", "operation failed false false", "operation needs_reprepare true false",
		"operation needs_reprepare false false", "operation declined false false", "event owner false false",
	}
	if !slices.Equal(got, want) {
		t.Errorf("the log has %q", got)
	}
}
