// Package menu says what the tray shows for a state of the signer. Package tray draws it.
package menu

import (
	"context"

	"chainwhisper/signer/owner"
)

// Menu is the tray's icon and its items.
type Menu struct {
	// Mode picks the icon.
	Mode    owner.Mode
	Tooltip string
	Items   []Item
}

// Item is a line of the menu, or a separator if it has no Key.
//
// The top level always has the same keys in the same order, and a key always does the same
// thing, so a click that crosses a change of state is neither lost nor turned into another.
type Item struct {
	Key, Label         string
	Disabled, Hidden   bool
	Checkable, Checked bool
	Children           []Item
	// Do may block.
	Do func()
}

// Commands is what the items do.
type Commands struct {
	// Run calls the signer, and shows the owner any error.
	Run                func(func(owner.Controls, context.Context) error)
	Open, Review, Quit func()
	SetPaper           func(on bool)
}

// Status is the state in a few words.
func Status(s owner.State) string {
	active := len(s.Policies) - pausedPolicies(s)
	switch {
	case s.Stopped:
		return "Stopped"
	case s.Phase == owner.NoWallet:
		return "No wallet yet"
	case s.Phase == owner.Damaged:
		return "Needs attention"
	case s.Phase == owner.Locked && s.Paused:
		return "Locked and paused"
	case s.Phase == owner.Locked:
		return "Locked"
	case s.Paused || active == 0 && len(s.Policies) > 0:
		return "Autonomy paused"
	case active > 0:
		return owner.CountOf(active, "policy", "policies") + " active"
	}
	return "Manual approval"
}

// Resumable reports whether autonomy, or any one policy, is paused.
func Resumable(s owner.State) bool { return s.Paused || pausedPolicies(s) > 0 }

func pausedPolicies(s owner.State) (paused int) {
	for _, policy := range s.Policies {
		if policy.Paused {
			paused++
		}
	}
	return paused
}

// For returns the menu for a state.
func For(s owner.State, paper bool, c Commands) Menu {
	run := func(command func(owner.Controls, context.Context) error) func() {
		return func() { c.Run(command) }
	}
	status := Status(s)
	if s.Simulated {
		status += " (SIMULATED)"
	}
	var revocations []Item
	for _, policy := range s.Policies {
		revocations = append(revocations, Item{
			Key:   policy.ID,
			Label: "Revoke " + owner.Plain(policy.Summary, 40) + " for " + owner.Plain(policy.Agent, 24),
			Do:    run(func(o owner.Controls, _ context.Context) error { return o.Revoke(policy.ID) }),
		})
	}
	ready := s.Phase == owner.Ready
	return Menu{Mode: s.Mode(), Tooltip: "ChainWhisper: " + status, Items: []Item{
		{Key: "status", Label: status, Disabled: true},
		{Key: "review", Label: "Review " + owner.Count(s.Waiting, "waiting request"), Hidden: s.Waiting == 0, Do: c.Review},
		{Key: "open", Label: "Open ChainWhisper", Do: c.Open},
		{},
		{Key: "pause", Label: "Pause autonomy", Disabled: s.Paused, Do: run(pause)},
		{Key: "resume", Label: "Resume autonomy…", Hidden: !Resumable(s), Disabled: !ready || s.Stopped, Do: run(owner.Controls.Resume)},
		{Key: "revoke", Label: "Revoke a policy", Hidden: len(revocations) == 0, Children: revocations},
		{Key: "cancel", Label: "Pause and cancel my orders…", Disabled: !ready, Do: run(owner.Controls.PauseAndCancel)},
		{Key: "stop", Label: "Stop all agents", Disabled: s.Stopped, Do: run(stop)},
		{Key: "clear", Label: "Clear the stop…", Hidden: !s.Stopped, Disabled: !ready, Do: run(owner.Controls.ClearStop)},
		{},
		{Key: "paper", Label: "Paper trading", Checkable: true, Checked: paper, Hidden: s.Simulated && !paper, Do: func() { c.SetPaper(!paper) }},
		{Key: "lock", Label: "Lock", Disabled: !ready, Do: run(lock)},
		{Key: "quit", Label: "Quit", Do: c.Quit},
	}}
}

func pause(c owner.Controls, _ context.Context) error { return c.Pause() }
func stop(c owner.Controls, _ context.Context) error  { return c.Stop() }

func lock(c owner.Controls, _ context.Context) error {
	c.Lock()
	return nil
}
