package action_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/portal"
)

// These tests run each route on the sandbox's contracts. execute compares every outcome with the chain's balances.

func TestOneOffOrdersAreCreatedEditedFilledAndCancelled(t *testing.T) {
	pairs := [][2]string{{"COTI", "USDC.e"}, {"USDC.e", "COTI"}, {"USDC.e", "p.COTI"}, {"p.USDC.e", "p.COTI"}, {"p.COTI", "USDC.e"}, {"p.USDC.e", "COTI"}}
	maker, taker := newTraders(t)
	for _, access := range []order.Access{order.Public, order.Unlisted, order.Direct} {
		for _, hidden := range []bool{false, true} {
			for _, pair := range pairs {
				if hidden && !asset(pair[0]).IsPrivate() {
					continue
				}
				t.Run(fmt.Sprint(order.TypeOf(false, access, hidden), pair), func(t *testing.T) {
					maker.t, taker.t = t, t
					first := maker.do(maker.offer(pair[0], pair[1], access, hidden, taker)).Opened
					edit := maker.on(action.Edit, first, action.OfferAmount, "200", action.RequestAmount, "50")
					edit.Access = access
					second := maker.do(edit).Opened
					if o := maker.order(second); o.Replaces != first || o.Type() != order.TypeOf(false, access, hidden) {
						t.Errorf("the replacement is %+v", o)
					}
					sealed := hidden || access != order.Public
					part := taker.part(taker.fill(second, "", "50"))
					if claimed := asset(pair[0]).IsPrivate() && (access == order.Unlisted || access == order.Direct && !hidden); part.Effects.Unenforced != claimed {
						t.Errorf("unenforced: %v", part.Effects.Unenforced)
					}
					outcome := taker.execute(part)
					requireLeg(t, outcome.Paid[0], "50", sealed && asset(pair[1]).IsPrivate())
					requireLeg(t, outcome.Received[0], "200", sealed && asset(pair[0]).IsPrivate())

					third := maker.do(maker.offer(pair[0], pair[1], access, hidden, taker)).Opened
					cancel := maker.part(maker.update(third, action.Close))
					if returned := maker.execute(cancel).Received[0]; returned.Asset.Format(returned.Amount) != "100" || !cancel.Effects.Exit {
						t.Errorf("the cancel returned %+v", returned)
					}
				})
			}
		}
	}
}

func TestRecurringOrdersTradeBothWaysAndWindDown(t *testing.T) {
	maker, taker := newTraders(t)
	for _, c := range []struct {
		base, quote string
		hidden      bool
	}{{"COTI", "USDC.e", false}, {"p.COTI", "USDC.e", false}, {"p.COTI", "p.USDC.e", true}, {"p.USDC.e", "COTI", true}, {"gCOTI", "p.USDC.e", true}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			maker.t, taker.t = t, t
			id := maker.do(maker.quote(c.base, c.quote, c.hidden)).Opened
			bought := taker.do(taker.fill(id, order.Buy, "10")).Received[0]
			sold := taker.do(taker.fill(id, order.Sell, "5")).Received[0]
			requireLeg(t, bought, "20", c.hidden)
			requireLeg(t, sold, "2", c.hidden)

			edit := maker.on(action.Edit, id, action.AddBase, "15", action.RemoveQuote, "8")
			edit.Sell = priceTerms(c.base, c.quote, "0.6")
			maker.do(edit)
			maker.do(maker.update(id, action.Pause))
			resume := maker.part(maker.update(id, action.Resume))
			for _, trade := range resume.Effects.Trades {
				requireLeg(t, trade.Exposure, "100", c.hidden && trade.Sell.Asset.IsPrivate())
			}
			if len(resume.Effects.Trades) != 2 || resume.Effects.Exit {
				t.Errorf("resuming shows %+v", resume.Effects)
			}
			maker.execute(resume)
			withdrawal := maker.part(maker.on(action.Edit, id, action.RemoveBase, "1"))
			if !withdrawal.Effects.Exit {
				t.Error("a withdrawal is not an exit")
			}
			maker.execute(withdrawal)
			maker.do(maker.update(id, action.Cancel))
			maker.do(maker.update(id, action.SettleInventory))
		})
	}
}

func TestAcceptingACounterClosesItsParent(t *testing.T) {
	maker, taker := newTraders(t)
	for _, parent := range []action.Intent{
		maker.offer("USDC.e", "COTI", order.Public, false, nil),
		maker.offer("p.USDC.e", "p.COTI", order.Public, true, nil),
		maker.offer("USDC.e", "p.COTI", order.Direct, false, taker),
		maker.offer("COTI", "USDC.e", order.Direct, false, taker),
	} {
		id := maker.do(parent).Opened
		first := taker.do(taker.on(action.Counter, id, action.OfferAmount, "30", action.RequestAmount, "100")).Opened
		reply := maker.do(maker.on(action.Counter, first, action.OfferAmount, "100", action.RequestAmount, "35")).Opened
		last := taker.do(taker.on(action.Counter, reply, action.OfferAmount, "33", action.RequestAmount, "100")).Opened
		accept := maker.part(maker.on(action.Fill, last))
		if !accept.Effects.Closes || !strings.Contains(fmt.Sprint(accept.Effects.Warnings), id.String()) {
			t.Errorf("the effects do not name the parent: %+v", accept.Effects)
		}
		if maker.execute(accept); maker.order(id).HoldsFunds() {
			t.Errorf("%s is still open", id)
		}
	}
}

func TestACounterOutlivesItsParent(t *testing.T) {
	maker, taker := newTraders(t)
	id := maker.do(maker.offer("USDC.e", "COTI", order.Public, false, nil)).Opened
	counter := taker.on(action.Counter, id, action.OfferAmount, "30", action.RequestAmount, "100")
	accepted, declined := taker.do(counter).Opened, taker.do(counter).Opened
	maker.do(maker.update(id, action.Cancel))
	requireLeg(t, maker.do(maker.on(action.Fill, accepted)).Received[0], "30", false)
	if maker.do(maker.update(declined, action.Close)); maker.order(declined).Status != order.Declined {
		t.Error("the counter was not declined")
	}
}

func TestExpiryIsExtendedAndReclaimed(t *testing.T) {
	maker, taker := newTraders(t)
	soon := uint64(time.Now().Add(time.Hour).Unix())
	in, shortened := maker.offer("COTI", "USDC.e", order.Public, false, nil).ExpiringBy(soon)
	if _, again := in.ExpiringBy(soon + 1); !shortened || again {
		t.Fatal("only a later expiry is shortened")
	}
	id := maker.do(in).Opened
	maker.do(maker.update(id, action.Refresh))
	extend := maker.update(id, action.ExtendExpiry)
	extend.ExpiresAt = soon + 60
	part := maker.part(extend)
	requireLeg(t, part.Effects.Trades[0].Exposure, "100", false)
	maker.execute(part)
	if err := maker.chain.Advance(2 * time.Hour); err != nil {
		t.Fatal(err)
	}
	if taker.do(taker.update(id, action.ReclaimExpired)); maker.order(id).Status != order.Expired {
		t.Error("the order was not reclaimed")
	}
}

func TestPortalConvertsEveryPairBothWays(t *testing.T) {
	owner, _ := newTraders(t)
	for _, bridge := range manifest.Sandbox().Bridges {
		whole, back := "0.5", "0.5"
		if bridge.Public.IsNative() {
			whole, back = "100", "50"
		}
		owner.do(owner.convert(bridge.Pair, portal.Shield, whole))
		owner.do(owner.convert(bridge.Pair, portal.Unshield, back))
	}
}

func TestUpkeep(t *testing.T) {
	owner, other := newTraders(t)
	key := owner.private.Account.Key
	owner.private.Account.Key = coti.Key{}
	publicKey, signed, err := owner.private.Account.Onboard(check.Must(coti.NewOnboardingKey()))
	owner.do(action.NewOnboarding(owner.wallet, publicKey, check.Must(signed, err)))
	owner.private.Account.Key = key

	for n, text := range []string{"hello", strings.Repeat("long", coti.MaxMessageBytes/4)} {
		part := owner.part(action.NewMessage(owner.wallet, other.wallet, text))
		redacted := []action.Intent{part.Intent.Redacted()}
		preview := check.Must(action.Build(redacted, owner.gather(redacted...), time.Now(), nil))[0].Steps[0]
		if sent := part.Steps[0]; redacted[0].Text != "" || preview.Gas != sent.Gas || preview.Method != sent.Method || sent.Gas > 60_000_000 {
			t.Errorf("the preview is %+v, and the message takes %d gas", preview, sent.Gas)
		}
		if id := owner.execute(part).MessageID; id.Int64() != int64(n) {
			t.Errorf("message %d has id %s", n, id)
		}
	}
	for _, symbol := range []string{"USDC.e", "p.COTI"} {
		create := owner.offer(symbol, "COTI", order.Public, false, nil)
		owner.send(owner.part(create).Steps[0])
		left := owner.part(create)
		owner.do(action.NewClearAllowance(owner.wallet, left.Allowances()[0].Asset, left.Allowances()[0].Spender))
		if cleared := owner.part(create); len(left.Steps) != 1 || len(cleared.Steps) != 2 {
			t.Errorf("%s: %d steps with the allowance, %d without", symbol, len(left.Steps), len(cleared.Steps))
		}
	}
}
