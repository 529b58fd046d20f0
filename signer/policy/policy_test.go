package policy

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/signer/store"
)

func TestReservationLifecycle(t *testing.T) {
	w := newWorld(t)
	p, other := w.activate(long()), w.activate(full)
	r := w.request(p, fill("100 USDC.e", "2000 COTI"))
	release := func(tx *store.Tx) error { return Finish(tx, r.OperationHash, Ending{}) }
	live := func(tx *store.Tx) error { return Live(tx, r.Use, r.OperationHash) }
	_, err := w.dryRun(r)
	w.must(err)
	w.expect(w.store.View(live), ReservationNotFound)
	w.must(w.reserve(r))
	w.must(w.reserve(r))
	w.expectLeft(cumulativeSpend, "USDC.e", "150")

	changed := r
	changed.NetworkFee = leg("0.02 COTI").Amount
	w.expect(w.reserve(changed), BindingMismatch)
	changed = r
	changed.PolicyID = other.ID
	w.expect(w.reserve(changed), BindingMismatch)

	w.must(w.store.Update(release))
	w.must(w.store.Update(release))
	w.expectLeft(cumulativeSpend, "USDC.e", "250")
	w.expect(w.reserve(r), AlreadyReserved)
	w.expect(w.store.View(live), ReservationStateInvalid)

	r = w.request(p, fill("100 USDC.e", "2000 COTI"))
	w.must(w.reserve(r))
	w.restart()
	w.must(w.store.View(live))
	within(w, func(tx *store.Tx) (Policy, error) { return Revoke(tx, p.ID, w.now) })
	w.expect(w.store.View(live), PolicyRevoked)
	w.must(w.store.Update(func(tx *store.Tx) error { return Finish(tx, r.OperationHash, Ending{Signed: true}) }))
	w.must(w.store.Update(release))
	if s := w.status(); s.Reservations != 1 || s.Policies[0].Remaining.SpendByAsset[1].Amount != "150000000" || s.Policies[0].Policy.Lifecycle.Reason != "local-revocation" || s.Policies[1].Remaining != nil {
		t.Fatalf("%+v", s)
	}
}

func TestABudgetFollowsWhatTheChainFinallyHolds(t *testing.T) {
	w := newWorld(t)
	r := w.request(w.activate(long()), fill("100 USDC.e", "2000 COTI"))
	finish := func(e Ending) {
		w.must(w.store.Update(func(tx *store.Tx) error { return Finish(tx, r.OperationHash, e) }))
	}
	reopen := func() { w.must(w.store.Update(func(tx *store.Tx) error { return Reopen(tx, r.OperationHash) })) }
	w.must(w.reserve(r))
	finish(Ending{Signed: true, CalledBack: true})
	w.expectLeft(cumulativeSpend, "USDC.e", "250")
	reopen()
	w.expectLeft(cumulativeSpend, "USDC.e", "150")
	finish(Ending{Signed: true, Outcomes: []*action.Outcome{{}}})
	reopen()
	w.expectLeft(cumulativeSpend, "USDC.e", "150")
	finish(Ending{Signed: true, CalledBack: true})
	w.expectLeft(cumulativeSpend, "USDC.e", "250")
}

func TestConcurrentReservationsShareOneBudget(t *testing.T) {
	w := newWorld(t)
	p := w.activate(long())
	var passed atomic.Int32
	var group sync.WaitGroup
	for range 20 {
		r := w.request(p, fill("50 USDC.e", "1000 COTI"))
		group.Go(func() {
			if w.reserve(r) == nil {
				passed.Add(1)
			}
		})
	}
	group.Wait()
	if passed.Load() != 5 {
		t.Fatalf("%d of 50 USDC.e fitted in 250", passed.Load())
	}
}

func TestResumeCoversExactlyWhatWasShownOnce(t *testing.T) {
	pause := func(w *world) { w.must(w.store.Update(func(tx *store.Tx) error { return PauseAll(tx, w.now) })) }
	resume := func(w *world, shown Resumption) error {
		return w.store.Update(func(tx *store.Tx) error { return Resume(tx, shown, w.now) })
	}
	for name, change := range map[string]func(*world, Policy, Resumption){
		"":          func(*world, Policy, Resumption) {},
		"added":     func(w *world, _ Policy, _ Resumption) { w.activate(full) },
		"tightened": func(w *world, p Policy, _ Resumption) { w.must(w.tighten(p, "openOrders", "", "1")) },
		"expired":   func(w *world, _ Policy, _ Resumption) { w.now = start.Add(9 * time.Hour) },
		"revoked": func(w *world, p Policy, _ Resumption) {
			within(w, func(tx *store.Tx) (Policy, error) { return Revoke(tx, p.ID, w.now) })
		},
		"used before": func(w *world, _ Policy, shown Resumption) {
			w.must(resume(w, shown))
			pause(w)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			first, second := w.activate(standard), w.activate(long())
			pause(w)
			shown := within(w, func(tx *store.Tx) (Resumption, error) { return PrepareResume(tx, w.now, nil) })
			if len(shown.Content.Sections) != 2 || !shown.Content.Guarded {
				t.Fatalf("%+v", shown.Content)
			}
			change(w, first, shown)
			var resumed, used fault.Code
			if name != "" {
				resumed, used = PoliciesChanged, PolicyPaused
			}
			w.expect(resume(w, shown), resumed)
			w.expect(w.run(second, cancel(1)), used)
		})
	}
}

func TestActivationAndExpiry(t *testing.T) {
	w := newWorld(t)
	d := w.draft(standard)
	p := within(w, func(tx *store.Tx) (Policy, error) { return Activate(tx, d, w.now, true) })
	w.expect(w.run(p, cancel(1)), PolicyPaused)
	for _, agent := range []string{"another", ""} {
		if others := within(w, func(tx *store.Tx) ([]Policy, error) { return listOwn(tx, agent, w.now) }); len(others) != 0 {
			t.Fatal(others)
		}
		w.expect(w.store.View(func(tx *store.Tx) error { _, err := getOwn(tx, agent, p.ID, w.now); return err }), NotFound)
	}

	end := p.Terms.ExpiresAt
	w.expect(w.store.Update(func(tx *store.Tx) error { _, err := Activate(tx, d, end, false); return err }), PolicyExpired)
	if expired := within(w, func(tx *store.Tx) ([]Policy, error) { return Expire(tx, end) }); len(expired) != 1 {
		t.Fatal(expired)
	}
	// The clock has gone back.
	w.expect(w.run(p, cancel(1)), PolicyExpired)
}

func TestTightenNeverRaises(t *testing.T) {
	w := newWorld(t)
	p := w.activate(standard)
	w.expect(w.tighten(p, "perActionSpend", "USDC", "5000.000001"), LimitNotLower)
	w.expect(w.tighten(p, "worstPrice", "", "3.01"), LimitNotLower)
	w.expect(w.tighten(p, "perActionSpend", "", "1"), fault.InvalidInput)
	w.expect(w.tighten(p, "perActionSpend", "WETH", "1"), fault.InvalidInput)
	w.expect(w.tighten(p, "openOrders", "", "1.5"), fault.InvalidInput)
	w.must(w.run(p, fill("100 USDC.e", "2000 COTI")))
	// A limit that is added later counts what was already spent.
	w.must(w.tighten(p, "cumulativeSpend", "USDC", "150"))
	w.expect(w.run(p, fill("51 USDC.e", "1020 COTI")), CumulativeSpendExceeded)
	p.Terms.Agent = "another"
	w.expect(w.tighten(p, "openOrders", "", "1"), NotFound)
}
