package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/internal/testkit"
	"chainwhisper/internal/testkit/chaintest"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/link"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/secret"
	"chainwhisper/signer/wallet"
)

// Formats for tool arguments.
const (
	// hiddenOffer takes the access.
	hiddenOffer = `{"offerAsset":"p.COTI","requestAsset":"p.USDC.e","offerAmount":"4000","requestAmount":"200",
		"access":%q,"liquidityVisibility":"private","privateAmountMode":"agent-provided"}`
	hiddenOfferAtomic = "4000000000000000000000"
	unlistedOffer     = `{"offerAsset":"p.COTI","requestAsset":"USDC.e","offerAmount":"2000","requestAmount":"101",
		"access":"unlisted","privateAmountMode":"agent-provided"}`
	// privateCOTI takes a policy's id, and privateOrder a handle and a policy's id.
	privateCOTI  = `{"query":{"kind":"balances","assets":["p.COTI"]},"policyId":%q}`
	privateOrder = `{"query":{"kind":"order","order":%q},"policyId":%q}`
	// accessMessage takes the recipient, the handle and the operation's hash.
	accessMessage = `{"to":%q,"kind":"access","messageId":"a1","order":%q,"operationHash":%q,
		"shareLocalAccessSecret":true,"accessSecretId":"order-access-secret"}`
	messageNumber = `{"messageId":%q}`
)

// tapped is a trader whose requests to the chain a test can see and change.
type tapped struct {
	*testkit.Trader
	agent   *testkit.Agent
	sandbox *chaintest.Liar
}

// tapTrader starts an empty chain, on which the test can act as anyone, with one trader.
func tapTrader(t *testing.T, owner string) *tapped {
	t.Helper()
	node := chaintest.NewLiar(t)
	trader := testkit.Connect(t, node.LyingURL).Join("--owner", owner)
	return &tapped{trader, trader.Agent("desk"), node}
}

// onRead shows tap each contract read, and asks the chain what tap returns.
func (tr *tapped) onRead(tap func(read string) string) {
	tr.sandbox.LieAbout("eth_call", func(call chaintest.Call) chaintest.Answer {
		call.Params[0] = []byte(tap(string(call.Params[0])))
		return tr.sandbox.Truth(call)
	})
}

// inBackground makes a call while the test answers for the owner, and returns a way to wait for its reply.
func inBackground(call func() testkit.Reply) func() testkit.Reply {
	replies := make(chan testkit.Reply, 1)
	go func() {
		defer close(replies)
		replies <- call()
	}()
	return func() testkit.Reply { return <-replies }
}

// writeTo sends any text, whatever the rules for senders say.
func writeTo(from chaintest.Trader, to common.Address, text string) {
	from.Do(action.NewMessage(from.Address, to, text))
}

// secretOf takes an order's secret from the owner's share link, and checks it against the chain.
func secretOf(t *testing.T, maker *testkit.Trader, handle string) (shareLink string, s secret.Secret) {
	t.Helper()
	shareLink = maker.Do("share " + handle)
	parsed, err := link.Parse(manifest.Sandbox(), "link", shareLink)
	if err != nil || !parsed.Secret.Matches(maker.Chain.Order(handle).AccessHash) {
		t.Fatalf("the share link %q does not open %s: %v", shareLink, handle, err)
	}
	return shareLink, parsed.Secret
}

func wantNoSecret(t *testing.T, s secret.Secret, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if strings.Contains(strings.ToLower(text), s.Reveal()[2:]) || strings.Contains(text, s.RevealInt().String()) || link.HasSecret(text) {
			t.Errorf("an access secret shows in %s", text)
		}
	}
}

// restoreFromKey restarts a joined trader with nothing but the wallet's key.
func restoreFromKey(t *testing.T, trader *testkit.Trader) {
	t.Helper()
	trader.Stop()
	testkit.Check(t, os.RemoveAll(wallet.Folder(trader.State, trader.Wallet)))
	trader.Start()
}
