package app_test

import (
	"strings"
	"testing"
	"time"

	"fyne.io/fyne/v2"

	"chainwhisper/app/review"
	"chainwhisper/app/ui"
	"chainwhisper/runtime/fault"
	"chainwhisper/signer/actor"
	"chainwhisper/signer/owner"
)

const sell = "Sell 5,000 USDC.e"

func inTray(t *testing.T, use func(*rig)) {
	t.Helper()
	run(t, setup{data: busyWallet(), background: true}, use)
}

func (a *answer) waits() bool    { return a.ticket == nil && a.err == nil }
func (a *answer) declined() bool { return fault.Is(a.err, fault.ConfirmationDeclined) }

func (r *rig) clickApprove() { r.review.clickFromCorner(review.ApproveRight, review.ButtonsUp) }

func TestApprovalIsInertAtFirstAndThenShowsProgress(t *testing.T) {
	inTray(t, func(r *rig) {
		sale := r.ask(swap())
		r.review.shows("Request 1 of 1", "5:00 left", "claude-desktop", "99,009.90… COTI")
		r.review.hides("SIMULATED")
		r.review.hides("Operation hash")
		r.expect(r.review.Canvas().Focused() == nil, "nothing has the focus")
		r.pass(review.Delay - time.Millisecond)
		r.clickApprove()
		r.expect(sale.waits(), "an early click approves nothing")

		r.pass(time.Second)
		r.review.press("Exact values", "Technical details")
		r.review.shows("4:59 left", "99,009.900990099009900990 COTI", "Operation hash")
		r.clickApprove()
		r.clickApprove()
		r.expect(sale.ticket != nil, "the click approves")
		sale.ticket.Report(owner.Progress{Step: 1, Steps: 2, Text: "Filling"})
		r.settle()
		r.review.shows("Filling", "1 of 2 confirmed")

		sale.ticket.Report(owner.Progress{Done: true, Text: "Received"})
		r.pass(10 * time.Second)
		r.expect(!r.review.open && !r.panel.open, "a good end puts the window away")
	})
}

func TestRequestThatEndedOutOfSightIsShownAndPutAway(t *testing.T) {
	inTray(t, func(r *rig) {
		sale := r.ask(swap())
		r.pass(review.Delay)
		r.clickApprove()
		r.ask(batch())
		sale.ticket.Report(owner.Progress{Done: true, Text: "Received"})
		r.review.press("Decline")
		r.pass(review.Delay)
		r.review.shows("Received")
		r.expect(!r.review.button("Close").Disabled(), "it can be closed")
		r.pass(10 * time.Second)
		r.expect(!r.review.open, "it closes by itself")
	})
}

func TestFailureStaysUntilClosed(t *testing.T) {
	inTray(t, func(r *rig) {
		sale := r.ask(swap())
		r.pass(review.Delay)
		r.clickApprove()
		sale.ticket.Report(owner.Progress{Done: true, Failed: true, Text: "It reverted"})
		r.pass(time.Minute)
		r.review.shows("It reverted")
		r.clickApprove()
		r.expect(!r.review.open, "Close is where Approve was")
	})
}

func TestDecliningAndClosingSayNo(t *testing.T) {
	inTray(t, func(r *rig) {
		first, second, third, fourth := r.ask(swap()), r.ask(batch()), r.ask(swap()), r.ask(swap())
		r.review.shows("Request 1 of 4")
		r.review.clickFromCorner(review.DeclineRight, review.ButtonsUp)
		r.expect(first.declined() && second.waits(), "only the first is declined")
		r.review.close()
		r.settle()
		r.expect(second.declined() && third.waits(), "closing declines the one on the screen")
		r.review.press("Decline all")
		r.expect(third.declined() && fourth.declined() && !r.review.open, "the rest are declined")
	})
}

func TestTypingMeantForAnotherWindowApprovesNothing(t *testing.T) {
	inTray(t, func(r *rig) {
		q := swap()
		q.Content.Technical, q.Content.Sections = nil, nil
		sale := r.ask(q)
		for range 20 {
			r.review.keys(fyne.KeyReturn, fyne.KeySpace, fyne.KeyA)
			r.pass(200 * time.Millisecond)
			r.review.keys(fyne.KeyTab, fyne.KeyTab)
			r.expect(r.review.Canvas().Focused() != r.review.button(sell), "Tab does not reach approve amid typing")
			r.review.keys(fyne.KeyB)
		}
		r.expect(sale.waits(), "the request still waits")

		r.pass(review.Delay)
		r.review.keys(fyne.KeyTab, fyne.KeyTab, fyne.KeySpace)
		r.expect(sale.ticket != nil, "Tab and Space approve on purpose")
	})
}

func TestNothingCarriesOverToTheNextRequest(t *testing.T) {
	inTray(t, func(r *rig) {
		hasty := dangerousSwap()
		hasty.Deadline = time.Now().Add(2 * time.Second)
		r.ask(hasty)
		second := r.ask(dangerousSwap())
		r.review.tick("I accept")
		r.review.fill(passphrase)
		r.pass(review.Delay)
		r.review.Canvas().Focus(r.review.button(sell))
		r.pass(2 * time.Second)
		r.review.shows("Request 1 of 1")
		r.review.keys(fyne.KeySpace)
		r.pass(review.Delay)
		r.clickApprove()
		r.expect(second.waits(), "the first one's tick, passphrase and focus are gone")
	})
}

func TestDangerNeedsEveryTickAndThePassphrase(t *testing.T) {
	inTray(t, func(r *rig) {
		sale := r.ask(dangerousSwap())
		text := r.review.text()
		r.expect(strings.Index(text, "14% worse") < strings.Index(text, "not traded"), "the worst finding comes first")
		r.pass(review.Delay)
		r.review.fill(passphrase)
		r.clickApprove()
		r.expect(sale.waits(), "the statement must be ticked")

		r.review.tick("I accept")
		r.review.fill("wrong")
		r.clickApprove()
		r.review.shows("That passphrase is wrong.")
		r.review.Canvas().Focus(all[*ui.Entry](r.review)[0])
		r.review.enter(passphrase)
		r.expect(sale.waits(), "Enter in the passphrase is no approval")
		r.clickApprove()
		r.expect(sale.ticket != nil, "it is approved")
	})
}

func TestOnlyWhatWasRevisedCanBeApproved(t *testing.T) {
	inTray(t, func(r *rig) {
		creation := r.ask(hiddenOrder())
		refused := func(why string) {
			t.Helper()
			r.clickApprove()
			r.expect(creation.waits(), why)
		}
		r.pass(review.Delay)
		refused("an empty field blocks approval")
		r.review.fill("100")
		r.pass(2 * time.Second)
		r.review.shows("100 p.COTI")

		r.review.fill("1,000")
		refused("an edit that is not yet revised blocks approval")
		r.pass(2 * time.Second)
		r.review.shows("The amount must be a number")
		refused("a refused edit blocks approval")

		// The owner goes back to the last good value while another is being worked out.
		r.review.fill("900")
		r.pass(400 * time.Millisecond)
		r.review.fill("100")
		refused("a revision under way blocks approval")
		r.pass(200 * time.Millisecond)
		r.review.shows("900 p.COTI")
		refused("a revision that is not what is typed blocks approval")
		r.pass(600 * time.Millisecond)
		r.review.shows("100 p.COTI")
		refused("a new revision is inert for a moment")
		r.pass(review.Delay)
		r.clickApprove()
		r.expect(creation.ticket != nil, "it is approved")
	})
}

func TestLimitsAreOneClickAway(t *testing.T) {
	inTray(t, func(r *rig) {
		r.ask(policy())
		r.review.press("Change the limits")
		r.expect(r.review.Canvas().Focused() == all[*ui.Entry](r.review)[0], "the first limit has the focus")
	})
}

func TestWaitingRequestTakesOverFromOneInProgress(t *testing.T) {
	inTray(t, func(r *rig) {
		r.ask(swap())
		r.pass(review.Delay)
		r.clickApprove()
		r.pass(review.Delay)
		next := r.ask(batch())
		r.review.shows("Cancel 40 orders", `Sam's "desk" \ <b>two</b> **three**`)
		r.review.hides("\u202e")
		r.clickApprove()
		r.expect(next.waits(), "a click meant for Close approves nothing")

		own := swap()
		own.By = actor.TheOwner
		r.ask(own)
		r.review.shows("You started this")
		r.review.press("Decline")
		r.pass(review.Delay)
		r.clickApprove()
		r.expect(next.ticket != nil, "the buttons of a long batch are in their place")
	})
}

func TestAgentsRequestsAreAnnouncedOnceInOurWords(t *testing.T) {
	inTray(t, func(r *rig) {
		r.ask(batch())
		r.change(func(d *signerData) { d.Paused = true })
		r.expect(len(r.notices) == 1 && !strings.Contains(r.notices[0].Title+r.notices[0].Body, "Sam"), "there is one notice, without the name")
		r.expect(r.menu.Mode == "waiting" && r.item("review").Label == "Review 1 waiting request", "the tray shows what waits")
	})
}
