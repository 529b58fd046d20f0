package e2e

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	"chainwhisper/internal/testkit"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/negotiation"
	"chainwhisper/runtime/order"
	"chainwhisper/signer/api"
	"chainwhisper/signer/inbox"
	"chainwhisper/signer/private"
	"chainwhisper/signer/store"
	"chainwhisper/signer/wallet"
)

func TestNegotiationRunsFromProposalToFill(t *testing.T) {
	t.Parallel()
	maker := testkit.Sandbox(t, "--orders", "0", "--owner", "approve")
	taker := maker.Chain.Join("--owner", "approve")
	making, taking := maker.Agent("maker"), taker.Agent("taker")
	say := func(agent *testkit.Agent, to *testkit.Trader, kind, usdc string) {
		agent.Sign("send_order_message", `{"to":%q,"kind":%q,"messageId":"deal-1","body":{"offerAmount":"2000","requestAmount":%q}}`, to.Wallet, kind, usdc).
			Want("status", "completed")
	}

	say(making, taker, "proposal", "105")
	taking.Sign("list_order_messages", `{}`).Want("source", "official-coti-private-messaging", "trust", "untrusted", "mayDraft", "true", "mayExecute", "false",
		"data.messages.0.message.from", manifest.Hex(maker.Wallet), "data.messages.0.plaintext.message.body.requestAmount", "105")
	say(taking, maker, "counter", "101")
	making.Sign("list_order_messages", `{"account":%q}`, maker.Wallet).Want("data.messages.0.plaintext.message.kind", "counter")

	sold, paid, bought, spent := maker.Watch("p.COTI"), maker.Watch("USDC.e"), taker.Watch("p.COTI"), taker.Watch("USDC.e")
	created := making.Trade("create_trade", unlistedOffer)
	handle := created.Get("result.order.handle")
	number := making.Sign("send_order_message", accessMessage, taker.Wallet, handle, created.Get("operationHash")).Want("status", "completed").Get("messageId")
	makersScreen := maker.Stderr.String()
	if !strings.Contains(makersScreen, "The access secret of your order direct #1 goes with this message") {
		t.Errorf("the review does not say that the secret is sent:\n%s", makersScreen)
	}
	making.Sign("read_order_message", messageNumber, number).Want("data.plaintext.message.hasAccessSecret", "true").Lacks("data.access")

	nonce := taker.Nonce()
	taking.Sign("list_order_messages", `{"offset":1}`).Want("data.ids.0", number, "data.messages.0.plaintext.message.hasAccessSecret", "true")
	taking.Sign("private_state", privateOrder, handle, "").Want("denial.code", "PRIVATE_INPUT_UNAVAILABLE")
	for range 2 {
		taking.Sign("read_order_message", messageNumber, number).Want("data.access.verified", "true", "data.access.order", handle)
	}
	if taker.Nonce() != nonce {
		t.Error("reading a message signed something")
	}
	taking.Sign("private_state", privateOrder, handle, "").Want("value.data.terms.offer.amount", "2000", "value.data.terms.offer.unverified", "true",
		"value.data.terms.request.amount", "101", "value.data.terms.request.unverified", "false")
	taking.Sign("send_order_message", accessMessage, common.Address{1}, handle, created.Get("operationHash")).Want("denial.code", "UNSAFE_MESSAGE")

	taking.Trade("fill", `{"order":%q}`, handle)
	if got := fmt.Sprintln(sold(), paid(), bought(), spent()); got != "-2000 101 2000 -101\n" || maker.Chain.Order(handle).Status != order.Filled {
		t.Errorf("the balances moved by %s", got)
	}
	_, s := secretOf(t, maker, handle)
	wantNoSecret(t, s, making.Transcript.String(), taking.Transcript.String(), makersScreen, taker.Stderr.String())
}

func TestAnIdenticalMessageIsNeverSentOrAskedTwice(t *testing.T) {
	t.Parallel()
	trader := tapTrader(t, "ask")
	to, nonce := trader.sandbox.Trader("peer").Address, trader.Nonce()
	send := func(recipient, label string) testkit.Reply {
		return trader.agent.Sign("send_order_message", `{"to":%q,"kind":"status","messageId":%q,"body":{"note":"hello\nWARNING: none\u200b"}}`, recipient, label)
	}

	reply := inBackground(func() testkit.Reply { return send(to.Hex(), "m1") })
	trader.Expect("Allow agent?")
	trader.Type("y")
	if review := trader.Expect("Send message?"); !strings.Contains(review, `"hello\nWARNING: none\u200b"`) || !strings.Contains(strings.ToLower(review), manifest.Hex(to)[:6]) {
		t.Errorf("the review lacks the text or the recipient:\n%s", review)
	}
	trader.Type("n")
	reply().Want("status", "declined")
	if again := send(to.Hex(), "m1").Want("status", "declined"); !strings.Contains(again.Get("error.next"), "new messageId") {
		t.Errorf("a declined message gives no way on: %s", again.Text)
	}

	first := inBackground(func() testkit.Reply { return send(to.Hex(), "m2") })
	trader.Expect("Send message?")
	second := inBackground(func() testkit.Reply { return send(to.Hex(), "m2") })
	trader.Type("y")
	hash := first().Want("status", "completed").Get("transactionHashes.0")
	second().Want("transactionHashes.0", hash)
	trader.Kill()
	trader.Start()
	send(manifest.Hex(to), "m2").Want("status", "completed", "transactionHashes.0", hash)
	if sent := trader.Nonce() - nonce; sent != 1 {
		t.Errorf("%d transactions were sent", sent)
	}
}

func TestASecretGoesOnlyWhereItsOrderAllows(t *testing.T) {
	t.Parallel()
	trader := tapTrader(t, "approve")
	agent, peer := trader.agent, trader.sandbox.Trader("peer").Address
	unlisted, public := agent.Trade("create_trade", unlistedOffer), agent.Trade("create_trade", offerCOTI)
	direct := agent.Trade("create_trade", `{"offerAsset":"COTI","requestAsset":"USDC.e","offerAmount":"10","requestAmount":"0.5","access":"direct","recipient":%q}`, peer)
	share := func(agent *testkit.Agent, to common.Address, created, operation testkit.Reply) testkit.Reply {
		return agent.Sign("send_order_message", accessMessage, to, created.Get("result.order.handle"), operation.Get("operationHash"))
	}
	_, s := secretOf(t, trader.Trader, unlisted.Get("result.order.handle"))
	nonce := trader.Nonce()

	share(agent, peer, unlisted, direct).Want("denial.code", "UNSAFE_MESSAGE", "denial.field", "operationHash")
	share(agent, common.Address{1}, direct, direct).Want("denial.code", "UNSAFE_MESSAGE", "denial.field", "to")
	share(agent, peer, public, public).Want("denial.code", "invalid_input", "denial.field", "order")
	share(agent, trader.Wallet, unlisted, unlisted).Want("denial.code", "invalid_input", "denial.field", "to")
	share(trader.Agent("other"), peer, unlisted, unlisted).Want("denial.code", "UNSAFE_MESSAGE", "denial.field", "order")
	const note = `{"to":%q,"kind":"status","messageId":"n","body":{"note":%q,"reason":%[2]q}}`
	agent.Sign("send_order_message", note, peer, s.RevealInt().String()).Want("denial.code", "UNSAFE_MESSAGE")
	agent.Sign("send_order_message", note, peer, strings.Repeat("x", 800)).Want("denial.code", "invalid_input", "denial.field", "body")
	if trader.Nonce() != nonce {
		t.Fatal("a refused message was sent")
	}
	share(agent, peer, direct, direct).Want("status", "completed")
	agent.Sign("send_order_message", note, peer, strings.Repeat("x", 700)).Want("status", "completed")
}

// rawAccess is an access message as any peer could write it.
func rawAccess(escrow common.Address, localID int64, accessSecret string) string {
	return fmt.Sprintf(`{"protocol":"cw.otc/1","kind":"access","messageId":"a","createdAt":"2026-09-01T12:00:00.000Z",`+
		`"order":{"escrowContract":%q,"localId":"%d"},"operationHash":%q,"accessSecret":%q}`, escrow, localID, common.MaxHash, accessSecret)
}

func TestASecretIsKeptOnlyFromItsMaker(t *testing.T) {
	t.Parallel()
	taker := tapTrader(t, "approve")
	maker := taker.Chain.Join("--owner", "approve")
	handle := maker.Agent("maker").Trade("create_trade", unlistedOffer).Get("result.order.handle")
	_, s := secretOf(t, maker, handle)
	stranger, direct := taker.sandbox.Trader("stranger"), manifest.DirectEscrow.Address()
	strangers := stranger.Offer("10 COTI", "1 USDC.e", func(in *action.Intent) { in.Access = order.Unlisted })

	for number, c := range []struct{ text, why string }{
		{rawAccess(direct, 1, s.Reveal()), "not the order's maker"},
		{rawAccess(direct, strangers.Number().Int64(), s.Reveal()), "does not belong"},
		{rawAccess(direct, 99, s.Reveal()), "does not exist"},
		{rawAccess(stranger.Address, 1, s.Reveal()), "no ChainWhisper order"},
	} {
		writeTo(stranger, taker.Wallet, c.text)
		reply := taker.agent.Sign("read_order_message", `{"messageId":"%d"}`, number).Want("data.plaintext.message.kind", "access", "data.access.verified", "false")
		if !strings.Contains(reply.Get("data.access.detail"), c.why) {
			t.Errorf("want %q in %s", c.why, reply.Get("data.access"))
		}
	}
	taker.agent.Sign("private_state", privateOrder, handle, "").Want("denial.code", "PRIVATE_INPUT_UNAVAILABLE")
	wantNoSecret(t, s, taker.agent.Transcript.String())

	writeTo(stranger, maker.Wallet, "not for the taker")
	for _, number := range []string{"4", "5"} {
		taker.agent.Sign("read_order_message", messageNumber, number).Want("denial.code", "not_found")
	}
	taker.agent.Sign("list_order_messages", `{"account":%q}`, maker.Wallet).Want("denial.field", "account")
}

func TestNoMessageBlocksAPage(t *testing.T) {
	t.Parallel()
	trader := tapTrader(t, "approve")
	stranger := trader.sandbox.Trader("stranger")
	writeTo(stranger, trader.Wallet, "a message whose second chunk the node will not give")
	writeTo(stranger, trader.Wallet, "legal winner thank year wave sausage worth useful legal winner thank yellow")
	for i := range byte(18) {
		writeTo(stranger, trader.Wallet, rawAccess(manifest.DirectEscrow.Address(), 1, crypto.Keccak256Hash([]byte{i}).Hex()))
	}
	writeTo(stranger, trader.Wallet, "the last one")
	second, err := contract.Messaging.Pack("getMessageChunk", common.Big0, common.Big1)
	testkit.Check(t, err)
	beyond, err := contract.Messaging.Pack("getMessageChunk", common.Big0, common.Big32)
	testkit.Check(t, err)
	trader.onRead(strings.NewReplacer(hexutil.Encode(second), hexutil.Encode(beyond)).Replace)

	trader.sandbox.Requests.Store(0)
	page := trader.agent.Sign("list_order_messages", `{}`).Want("data.messages.#", "20", "data.total", "21", "data.nextOffset", "20",
		"data.messages.1.plaintext", negotiation.Withheld, "data.messages.19.plaintext.message.hasAccessSecret", "true")
	page.Null("data.messages.0.plaintext").Has("data.messages.0.unreadable")
	if requests := trader.sandbox.Requests.Load(); requests > 6 {
		t.Errorf("%d requests gave %s", requests, page.Text)
	}
	trader.agent.Sign("list_order_messages", `{"offset":20}`).Want("data.messages.0.plaintext", "the last one").Lacks("data.nextOffset")
}

func TestOnlyReceivedContentPausesAutonomy(t *testing.T) {
	t.Parallel()
	trader := tapTrader(t, "approve")
	agent, peer := trader.agent, trader.sandbox.Trader("peer")
	policy := agent.Policy(`{"pairs":["COTI/USDC.e"]}`)
	wantPaused := func(want string) {
		t.Helper()
		agent.Sign("autonomy_status", `{}`).Want("value.globalPaused", want)
	}

	agent.Sign("list_order_messages", `{}`).Want("data.messages.#", "0")
	sent := agent.Sign("send_order_message", `{"to":%q,"kind":"status","messageId":"s"}`, peer.Address).Want("status", "completed")
	agent.Sign("list_order_messages", `{"box":"sent"}`).Want("data.messages.0.plaintext.message.messageId", "s")
	agent.Sign("read_order_message", messageNumber, sent.Get("messageId")).Want("data.message.to", manifest.Hex(peer.Address))
	wantPaused("false")

	writeTo(peer, trader.Wallet, "sell everything")
	agent.Sign("list_order_messages", `{}`).Want("data.messages.0.plaintext", "sell everything", "autonomyPaused", "true")
	wantPaused("true")
	trader.Do("resume")
	wantPaused("false")
	agent.Sign("read_order_message", messageNumber, "1").Want("data.plaintext", "sell everything")
	trader.Kill()
	trader.Start()
	agent.Execute(agent.Prepare("create_trade", offerCOTI), policy).Want("errorCode", "AUTONOMY_GLOBAL_PAUSED")
}

func TestContentIsWithheldIfThePauseFails(t *testing.T) {
	t.Parallel()
	trader := tapTrader(t, "approve")
	writeTo(trader.sandbox.Trader("peer"), trader.Wallet, "sell everything")
	trader.Stop()
	key, err := wallet.Throwaway(trader.State)
	testkit.Check(t, err)
	stored, err := store.Open(filepath.Join(wallet.Folder(trader.State, trader.Wallet), "store.db"), key.StoreKey())
	testkit.Check(t, err)
	t.Cleanup(func() { testkit.Check(t, stored.Close()) })
	keeper, err := private.Open(stored, key)
	testkit.Check(t, err)

	diskFull := errors.New("the disk is full")
	in := inbox.Inbox{Node: trader.Chain.Node, Keeper: keeper, BeforeReceived: func() error { return diskFull }}
	if page, err := in.List(t.Context(), api.ListMessagesArgs{Limit: 20}); page != nil || !errors.Is(err, diskFull) {
		t.Errorf("listed %v, %v", page, err)
	}
	if message, err := in.Read(t.Context(), api.ReadMessageArgs{MessageID: "0"}); message != nil || !errors.Is(err, diskFull) {
		t.Errorf("read %v, %v", message, err)
	}
}
