package e2e

import (
	"strings"
	"testing"

	"chainwhisper/internal/testkit"
)

func TestSecretsComeBackFromTheChainAfterARestore(t *testing.T) {
	t.Parallel()
	taker := testkit.Sandbox(t, "--orders", "0", "--owner", "approve")
	maker := taker.Chain.Join("--owner", "approve")
	making, taking := maker.Agent("maker"), taker.Agent("taker")
	direct := making.Trade("create_trade", unlistedOffer).Get("result.order.handle")
	hidden := making.Trade("create_trade", hiddenOffer, "unlisted").Get("result.order.handle")
	directLink, directSecret := secretOf(t, maker, direct)
	hiddenLink, hiddenSecret := secretOf(t, maker, hidden)

	restoreFromKey(t, maker)
	if maker.Do("share "+direct) != directLink || maker.Do("share "+hidden) != hiddenLink {
		t.Fatal("the recovered links differ")
	}
	making.Sign("private_state", privateOrder, direct, "").Want("value.data.terms.offer.amount", "2000")
	making.Sign("private_state", privateOrder, hidden, "").Want("value.data.terms.request.amount", "200", "value.data.remainingOfferAmountAtomic", hiddenOfferAtomic)

	// One secret travels by message, though its operation is forgotten, and the other by link.
	sent := making.Sign("send_order_message", `{"to":%q,"kind":"access","messageId":"a1","order":%q,"shareLocalAccessSecret":true}`, taker.Wallet, direct)
	taking.Sign("read_order_message", messageNumber, sent.Want("status", "completed").Get("messageId")).Want("data.access.verified", "true")
	taking.Sign("private_state", privateOrder, hidden, "").Want("value.data.termsError.code", "PRIVATE_INPUT_UNAVAILABLE").Lacks("value.data.terms")
	// Without its escrow, the link could mean either order: both are number 1.
	bare, _, _ := strings.Cut(hiddenLink, "?")
	if got := taker.Do("accept " + bare); got != hidden {
		t.Fatalf("accepting the link gave %s", got)
	}
	received := taker.Watch("p.COTI")
	taking.Trade("fill", `{"order":%q}`, direct)
	taking.Trade("fill", `{"order":%q,"inputAmount":"200","privateAmountMode":"agent-provided"}`, hidden)
	if received() != "6000" {
		t.Errorf("the taker received %s p.COTI", received())
	}
	wantNoSecret(t, directSecret, making.Transcript.String(), taking.Transcript.String())
	wantNoSecret(t, hiddenSecret, making.Transcript.String(), taking.Transcript.String())
}

func TestOnlyTheMakersUnlistedLinkHoldsASecret(t *testing.T) {
	t.Parallel()
	maker := testkit.Sandbox(t, "--orders", "0", "--owner", "approve")
	taker := maker.Chain.Join("--owner", "approve")
	making, taking := maker.Agent("maker"), taker.Agent("taker")
	public, unlisted := making.Trade("create_trade", offerCOTI), making.Trade("create_trade", unlistedOffer)
	handle, plain := unlisted.Get("result.order.handle"), unlisted.Get("result.order.shareableAppLink")
	shareLink, s := secretOf(t, maker, handle)

	publicLink := maker.Do("share " + public.Get("result.order.handle"))
	if publicLink != public.Get("result.order.shareableAppLink") || taker.Do("accept "+publicLink) != public.Get("result.order.handle") {
		t.Errorf("a public order's link is %s", publicLink)
	}
	for text, why := range map[string]string{
		plain: "lacks its secret",
		strings.Replace(shareLink, "direct", "v2", 1): "does not open",
		shareLink[:len(shareLink)-20]:                 "not a complete link",
	} {
		if got := taker.Do("accept " + text); !strings.Contains(got, why) {
			t.Errorf("want %q, got %s", why, got)
		}
	}
	if refusal := taking.Sign("private_state", privateOrder, shareLink, ""); !refusal.IsError {
		t.Errorf("a tool took a share link: %s", refusal.Text)
	}
	taking.Sign("private_state", privateOrder, handle, "").Want("denial.code", "PRIVATE_INPUT_UNAVAILABLE")

	if got := taker.Do("accept " + shareLink); got != handle || taker.Do("share "+handle) != plain {
		t.Errorf("accepting gave %s, or the received secret was passed on", got)
	}
	taking.Sign("private_state", privateOrder, handle, "").Want("value.data.terms.offer.amount", "2000")
	wantNoSecret(t, s, taking.Transcript.String())
}
