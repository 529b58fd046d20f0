// Package halt keeps the pause and the stop. They are marker files in the state directory,
// so that any program can set them while the app is locked or not running.
//
// A file can only add a halt. An unlocked signer copies it into its encrypted store, where
// only the owner's approval clears it, so deleting the file releases nothing.
package halt

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"chainwhisper/runtime/config"
	"chainwhisper/runtime/fault"
)

// Kind is one of the two halts. Its value is the marker's file name.
type Kind string

// Pause holds back every policy; Stop also refuses every write from agents.
const (
	Pause Kind = "paused"
	Stop  Kind = "stopped"
)

// Set writes a halt's marker durably.
func Set(directory string, kind Kind) error {
	err := config.MakeDirectory(directory)
	if err == nil {
		err = config.WriteFile(filepath.Join(directory, string(kind)), nil)
	}
	if err != nil {
		return fault.New(fault.WriteUnavailable, "the pause or stop could not be saved in the state directory").
			Then("Ask the owner to free disk space, or to quit the app.").Because(err)
	}
	return nil
}

// IsSet reports whether a halt's marker is there. In doubt it is.
func IsSet(directory string, kind Kind) bool {
	_, err := os.Lstat(filepath.Join(directory, string(kind)))
	return !errors.Is(err, fs.ErrNotExist)
}

// Clear removes a halt's marker.
func Clear(directory string, kind Kind) error {
	if err := os.Remove(filepath.Join(directory, string(kind))); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// State is what is halted. Stopped implies Paused.
type State struct {
	Paused  bool   `json:"paused,omitempty"`
	Stopped bool   `json:"stopped,omitempty"`
	Reason  string `json:"reason,omitempty"`
}

// Keeper ends whatever a state forbids, and stores the state where no file can clear it.
type Keeper func(State) error

// Switch is what this process knows to be halted. The marker files can add to it at any time.
type Switch struct {
	Directory string
	// Changed is called after every change. It must not block.
	Changed func()

	// turn is held while a halt is set or cleared, so that clearing cannot undo a later pause.
	turn sync.Mutex

	mu     sync.Mutex // guards the fields below
	state  State
	keeper Keeper
	// marks counts the halts that were set, so that clearing is void if it was approved before the latest.
	marks int
}

// Current returns the state.
func (s *Switch) Current() State {
	return s.Add(State{Paused: IsSet(s.Directory, Pause), Stopped: IsSet(s.Directory, Stop)})
}

// Add joins more to the state in memory, and returns the result.
func (s *Switch) Add(more State) State {
	s.mu.Lock()
	defer s.mu.Unlock()
	stopped := s.state.Stopped || more.Stopped
	s.state = State{Paused: stopped || s.state.Paused || more.Paused, Stopped: stopped, Reason: cmp.Or(s.state.Reason, more.Reason)}
	return s.state
}

// Mark sets a halt in memory and in its marker, and waits for nothing. The keeper hears of it at the next Sync.
func (s *Switch) Mark(kind Kind, reason string) error {
	defer s.Changed()
	s.Add(State{Paused: true, Stopped: kind == Stop, Reason: reason})
	s.mu.Lock()
	s.marks++
	s.mu.Unlock()
	if IsSet(s.Directory, kind) {
		return nil
	}
	return Set(s.Directory, kind)
}

// Set needs neither the wallet nor the node. Once it returns, even with an error, no
// signature that the halt forbids starts in this process.
func (s *Switch) Set(kind Kind, reason string) error {
	defer s.Changed()
	s.turn.Lock()
	defer s.turn.Unlock()
	err := s.Mark(kind, reason)
	// One durable copy is enough.
	if keeper, _ := s.observe(); keeper != nil && keeper(s.Current()) == nil {
		return nil
	}
	return err
}

func (s *Switch) observe() (Keeper, int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.keeper, s.marks
}

// Attach gives the switch an unlocked wallet's keeper, or nil when it is locked.
func (s *Switch) Attach(keeper Keeper) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keeper = keeper
}

// Sync has the keeper act on what another program, or Mark, has set.
func (s *Switch) Sync() error {
	s.turn.Lock()
	defer s.turn.Unlock()
	if keeper, _ := s.observe(); keeper != nil && s.Current().Paused {
		return keeper(s.Current())
	}
	return nil
}

// ErrOvertaken means that a halt was set while the owner decided. It had a reason which they have not seen.
var ErrOvertaken = errors.New("a pause or stop came in while you were deciding, so nothing was released; try again")

// Clear leaves only what is in next, once the owner has confirmed and commit has stored it.
func (s *Switch) Clear(next State, confirm, commit func() error) error {
	_, marks := s.observe()
	shown := s.Current()
	if err := confirm(); err != nil {
		return err
	}
	s.turn.Lock()
	defer s.turn.Unlock()
	if _, now := s.observe(); now != marks || s.Current() != shown {
		return ErrOvertaken
	}
	if err := commit(); err != nil {
		return err
	}
	defer s.Changed()
	s.mu.Lock()
	defer s.mu.Unlock()
	// Mark does not wait its turn, since it is called inside the store's transactions.
	if s.marks != marks {
		return ErrOvertaken
	}
	err := Clear(s.Directory, Stop)
	if err == nil && !next.Paused {
		err = Clear(s.Directory, Pause)
	}
	if err == nil {
		s.state = next
	}
	return err
}
