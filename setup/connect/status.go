package connect

import "slices"

// State says how far a client is registered.
type State string

// The states.
const (
	NotInstalled State = "not-installed"
	NotConnected State = "not-connected"
	Connected    State = "connected"
	// Outdated means that an entry is missing, or runs another program or state directory.
	Outdated   State = "outdated"
	Unreadable State = "unreadable"
)

// Status is a client's registration, with what to do about it.
type Status struct {
	Client Client `json:"client"`
	State  State  `json:"state"`
	Advice string `json:"advice,omitempty"`
	// Problem is why the file is Unreadable, for a window, where Advice's commands are no help.
	Problem string `json:"-"`
}

// Status compares the client's file with what Connect would write. It changes nothing.
func (c Client) Status(p Programs) Status {
	if !c.Installed && !exists(c.File) {
		return Status{Client: c, State: NotInstalled}
	}
	command := "`chainwhisper connect " + c.ID + "`"
	change, err := c.Connect(p)
	updates := slices.ContainsFunc(change.Steps, func(step Step) bool { return step.Action == Update })
	switch {
	case err != nil:
		return Status{c, Unreadable, err.Error() + ". Mend it, or add the output of `chainwhisper connect --print` by hand.", err.Error()}
	case len(change.Steps) == 0:
		return Status{Client: c, State: Connected}
	case len(change.Steps) == len(serverNames) && !updates:
		return Status{Client: c, State: NotConnected, Advice: "Run " + command + " to connect it."}
	}
	return Status{Client: c, State: Outdated, Advice: "Its entries are incomplete or point elsewhere. Run " + command + " to renew them."}
}
