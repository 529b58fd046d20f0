package signer

import (
	"cmp"
	"context"
	"sync"

	"chainwhisper/runtime/fault"
	"chainwhisper/signer/audit"
	"chainwhisper/signer/halt"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/policy"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/store"
)

// held is which brakes are on. Stopped implies Paused.
type held struct {
	Paused  bool   `json:"paused,omitempty"`
	Stopped bool   `json:"stopped,omitempty"`
	Reason  string `json:"reason,omitempty"`
}

func (h held) with(other held) held {
	stopped := h.Stopped || other.Stopped
	return held{Paused: stopped || h.Paused || other.Paused, Stopped: stopped, Reason: cmp.Or(h.Reason, other.Reason)}
}

const savedBrakes = store.Table[held]("brakes")

// brakes is what this process knows to be held. The marker files can add to it at any moment.
type brakes struct {
	directory string
	// shift is held while a brake is engaged or released, so that a release cannot undo a later pause.
	shift sync.Mutex

	mu   sync.Mutex // guards the fields below
	held held
	// pulls counts engagements, so that a release approved before the latest one is void.
	pulls int
}

func (b *brakes) current() held {
	return b.add(held{Paused: halt.IsSet(b.directory, halt.Pause), Stopped: halt.IsSet(b.directory, halt.Stop)})
}

func (b *brakes) add(more held) held {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.held = b.held.with(more)
	return b.held
}

func (b *brakes) pullCount(more int) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pulls += more
	return b.pulls
}

var errStopped = fault.New(fault.Stopped, "the signer is stopped, and refuses every write from agents").
	Then("Only the owner can clear the stop, in the ChainWhisper app.")

var errPaused = fault.New(autonomyPrefix+policy.GlobalPaused, "autonomy is paused").
	Then("Only the owner can resume it. Without policyId the owner is asked instead.")

func (b *brakes) refuseIfStopped() error {
	if b.current().Stopped {
		return errStopped
	}
	return nil
}

// Pause implements owner.Controls.
func (s *Signer) Pause() error { return s.engage(halt.Pause, "You paused it.") }

// Stop implements owner.Controls.
func (s *Signer) Stop() error { return s.engage(halt.Stop, "You stopped the signer.") }

// engage sets a brake. It needs neither the wallet nor the node. Once it returns, even
// with an error, no signature that the brake forbids starts in this process.
func (s *Signer) engage(kind halt.Kind, reason string) error {
	defer s.changes.announce()
	s.brakes.shift.Lock()
	defer s.brakes.shift.Unlock()
	s.brakes.pullCount(1)
	s.brakes.add(held{Paused: true, Stopped: kind == halt.Stop, Reason: reason})
	var err error
	if !halt.IsSet(s.brakes.directory, kind) {
		err = halt.Set(s.brakes.directory, kind)
	}
	// One durable copy is enough.
	if session, locked := s.unlocked(); locked == nil && session.applyBrakes() == nil {
		return nil
	}
	return err
}

// applyBrakes ends what the brakes forbid, and copies them into the store, where no file can release them.
func (s *session) applyBrakes() error {
	now := s.brakes.current()
	if !now.Paused {
		return nil
	}
	if now.Stopped {
		s.dismiss(errStopped, func(string) bool { return true })
	}
	s.runner.Abort(errPaused, func(op *runner.Operation) bool { return op.PolicyID != "" })
	s.runner.Barrier()
	if saved, err := s.savedBrakes(); err != nil || saved.Paused && saved.Stopped == now.Stopped {
		return err
	}
	what := "paused autonomy"
	if now.Stopped {
		what = "stopped the signer"
	}
	var paused []string
	err := s.store.Update(func(tx *store.Tx) (err error) {
		if paused, err = s.pauseAll(tx); err != nil {
			return err
		}
		return cmp.Or(savedBrakes.Put(tx, only, now), s.audit.Event(tx, audit.Event{At: s.Now(), By: audit.Signer, What: what + ". " + now.Reason}))
	})
	if len(paused) > 0 || now.Stopped {
		s.notices.post("ChainWhisper "+what, cmp.Or(now.Reason, "It was done from outside the app."))
		s.reportStandingOrders(paused...)
	}
	return err
}

func (s *session) savedBrakes() (saved held, err error) {
	err = s.store.View(func(tx *store.Tx) error {
		saved, _, err = savedBrakes.Get(tx, only)
		return err
	})
	return saved, err
}

// loadBrakes joins the store's brakes with those set while the wallet was locked.
func (s *session) loadBrakes() error {
	saved, err := s.savedBrakes()
	if err != nil {
		return err
	}
	s.brakes.add(saved)
	return s.applyBrakes()
}

// release asks the owner, and then leaves only the brakes in next. It is void if a brake
// was pulled while the owner read: that pause had a reason which they have not seen.
func (s *session) release(ctx context.Context, content owner.Content, next held, what string, change func(*store.Tx) error) error {
	pulls, shown := s.brakes.pullCount(0), s.brakes.current()
	if err := s.confirm(ctx, "", content); err != nil {
		return err
	}
	s.brakes.shift.Lock()
	defer s.brakes.shift.Unlock()
	if s.brakes.pullCount(0) != pulls || s.brakes.current() != shown {
		return fault.New(policy.PoliciesChanged, "a pause or stop came in while you were deciding, so nothing was released; try again")
	}
	err := s.ownerDid("", what, func(tx *store.Tx) error { return cmp.Or(change(tx), savedBrakes.Put(tx, only, next)) })
	if err == nil {
		err = halt.Clear(s.brakes.directory, halt.Stop)
	}
	if err == nil && !next.Paused {
		err = halt.Clear(s.brakes.directory, halt.Pause)
	}
	if err != nil {
		return err
	}
	defer s.changes.announce()
	s.brakes.mu.Lock()
	defer s.brakes.mu.Unlock()
	s.brakes.held = next
	return nil
}

// ClearStop implements owner.Controls.
func (s *Signer) ClearStop(ctx context.Context) error {
	return s.with(func(s *session) error {
		now := s.brakes.current()
		if !now.Stopped {
			return nil
		}
		content := owner.Content{
			Title: "Clear the stop?", Button: "Clear stop", Guarded: true,
			Notes: []string{"Agents can ask you to confirm trades again. Policies stay paused until you resume them."},
		}
		return s.release(ctx, content, held{Paused: true, Reason: now.Reason}, "cleared the stop", nothing)
	})
}

// syncBrakes acts on a marker that another program has set.
func (s *session) syncBrakes() error {
	s.brakes.shift.Lock()
	defer s.brakes.shift.Unlock()
	return s.applyBrakes()
}
