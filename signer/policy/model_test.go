package policy

import (
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"chainwhisper/runtime/fault"
	"chainwhisper/signer/store"
)

// modelPolicy is a policy in whole USDC.e that keeps every charge.
type modelPolicy struct {
	Policy
	total   int
	state   State
	charges []*modelCharge
}

// signed is the model's own state: the runner knows it, and tells Finish.
const signed reservationState = "signed"

type modelCharge struct {
	Request
	policy *modelPolicy
	usdc   int
	state  reservationState
}

func (m *modelPolicy) usable(now time.Time) fault.Code {
	switch {
	case m.state == Revoked:
		return PolicyRevoked
	case m.state == Expired, !now.Before(m.Terms.ExpiresAt):
		return PolicyExpired
	case m.state == Paused:
		return PolicyPaused
	}
	return ""
}

func (m *modelPolicy) verdict(usdc int, now time.Time) fault.Code {
	total, today, recent := usdc, usdc, 1
	for _, c := range m.charges {
		if age := now.Sub(c.Now); c.state != released {
			total += c.usdc
			if age < day {
				today += c.usdc
			}
			if age < time.Minute {
				recent++
			}
		}
	}
	switch {
	case m.usable(now) != "":
		return m.usable(now)
	case usdc > 100:
		return PerActionSpendExceeded
	case total > m.total:
		return CumulativeSpendExceeded
	case today > 200:
		return DailySpendExceeded
	case recent > 3:
		return RateLimitExceeded
	}
	return ""
}

// machine drives the store and the model together.
type machine struct {
	w        *world
	policies []*modelPolicy
	charges  []*modelCharge
}

func (m *machine) apply(t *rapid.T, want fault.Code, change func(*store.Tx) error) bool {
	if err := m.w.store.Update(change); codeOf(err) != want {
		t.Fatalf("got %q (%v), want %q", codeOf(err), err, want)
	}
	return want == ""
}

func (m *machine) trade(t *rapid.T) {
	p := rapid.SampledFrom(m.policies).Draw(t, "policy")
	for _, usdc := range rapid.SliceOfN(rapid.SampledFrom([]int{1, 20, 50, 80, 100, 101}), 1, 5).Draw(t, "amounts") {
		r := m.w.request(p.Policy, fill(fmt.Sprint(usdc, " USDC.e"), fmt.Sprint(usdc*20, " COTI")))
		if m.apply(t, p.verdict(usdc, m.w.now), func(tx *store.Tx) error { return Reserve(tx, r) }) {
			c := &modelCharge{r, p, usdc, reserved}
			p.charges, m.charges = append(p.charges, c), append(m.charges, c)
		}
	}
}

func (m *machine) progress(t *rapid.T) {
	if len(m.charges) == 0 {
		t.Skip()
	}
	c := rapid.SampledFrom(m.charges).Draw(t, "charge")
	if rapid.Bool().Draw(t, "finish") {
		m.apply(t, "", func(tx *store.Tx) error { return Finish(tx, c.OperationHash, Ending{Signed: c.state == signed}) })
		c.state = map[reservationState]reservationState{reserved: released, released: released, signed: settled, settled: settled}[c.state]
		return
	}
	want := c.policy.usable(m.w.now)
	if c.state == released || c.state == settled {
		want = ReservationStateInvalid
	}
	if m.apply(t, want, func(tx *store.Tx) error {
		return Live(tx, m.w.use(c.policy.Policy), c.OperationHash)
	}) {
		c.state = signed
	}
}

func (m *machine) setAll(state State) {
	for _, p := range m.policies {
		if p.state != Revoked {
			p.state = state
		}
	}
}

func (m *machine) control(t *rapid.T) {
	p, now := rapid.SampledFrom(m.policies).Draw(t, "policy"), m.w.now
	switch rapid.SampledFrom([]string{"resume", "restart", "tighten", "pause", "resume", "revoke"}).Draw(t, "control") {
	case "pause":
		m.apply(t, "", func(tx *store.Tx) error { return PauseAll(tx, now) })
		m.setAll(Paused)
	case "resume":
		m.apply(t, "", func(tx *store.Tx) error {
			shown, err := PrepareResume(tx, now, nil)
			return errors.Join(err, Resume(tx, shown, now))
		})
		m.setAll(Active)
	case "revoke":
		m.apply(t, "", func(tx *store.Tx) error { _, err := Revoke(tx, p.ID, now); return err })
		if now.Before(p.Terms.ExpiresAt) {
			p.state = Revoked
		}
	case "tighten":
		total := rapid.IntRange(100, 500).Draw(t, "total")
		if m.w.tighten(p.Policy, "cumulativeSpend", "USDC.e", strconv.Itoa(total)) == nil {
			p.total = min(p.total, total)
		}
	case "restart":
		m.w.restart()
	}
}

func TestAgainstAModel(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		m := &machine{w: newWorld(t)}
		for _, name := range []string{"maker", "taker"} {
			d := m.w.draft(`{"pairs":["COTI/USDC.e"],"duration":"3d","actionsPerMinute":3,"budgets":[{"asset":"USDC.e","perAction":"100","daily":"200","total":"400"}]}`)
			d.terms.Agent = name
			p := within(m.w, func(tx *store.Tx) (Policy, error) { return Activate(tx, d, start, false) })
			m.policies = append(m.policies, &modelPolicy{Policy: p, total: 400, state: Active})
		}
		rt.Repeat(map[string]func(*rapid.T){
			"trade": m.trade, "progress": m.progress, "control": m.control,
			"wait": func(t *rapid.T) {
				m.w.now = m.w.now.Add(rapid.SampledFrom([]time.Duration{slot, time.Hour, 23 * time.Hour, day}).Draw(t, "wait"))
			},
		})
	})
}

// BenchmarkDecision times a policy with 100,000 past operations and a full 24-hour window.
func BenchmarkDecision(b *testing.B) {
	const past, lastDay = 100_000, 1000
	w := newWorld(b)
	p := w.activate(`{"preset":"pro","pairs":["COTI/USDC.e"],"duration":"30d"}`)
	// Older operations leave only their settled reservations, so those are written directly.
	for w.serial < past-lastDay {
		w.must(w.store.Update(func(tx *store.Tx) (err error) {
			for range 3000 {
				w.serial++
				err = errors.Join(err, reservations.Put(tx, digest(w.serial).Hex(), reservation{PolicyID: p.ID, State: settled, At: start}))
			}
			return err
		}))
	}
	for range lastDay {
		w.now = w.now.Add(day / lastDay)
		w.must(w.run(p, fill("1 USDC.e", "19.9 COTI"), fill("20 COTI", "1 USDC.e")))
	}
	r := w.request(p, fill("1 USDC.e", "20 COTI"))
	b.Run("decide", func(b *testing.B) {
		for b.Loop() {
			if _, err := w.dryRun(r); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("reserve without the commit", func(b *testing.B) {
		undo := errors.New("roll back")
		for b.Loop() {
			if err := w.store.Update(func(tx *store.Tx) error { return errors.Join(Reserve(tx, r), undo) }); err.Error() != undo.Error() {
				b.Fatal(err)
			}
		}
	})
}
