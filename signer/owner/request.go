// Package owner is the signer's side of everything that the owner sees and does.
//
// The signer words each question as a Request and puts it on the Approvals. A window or a
// terminal shows it as it is and answers there. Nothing else can approve anything: the
// local socket has no way to reach the Approvals.
package owner

import (
	"time"

	"chainwhisper/signer/actor"
)

// Grade is how much care a request deserves.
type Grade int

// The grades, mildest first.
const (
	Routine Grade = iota
	Warning
	Danger
)

// Finding is one reason for a grade.
type Finding struct {
	Grade Grade
	Text  string
}

// Row is one labelled fact. Exact, where set, is the unshortened form of Value.
type Row struct {
	Label string
	Value string
	Exact string
}

// Section is a group of rows under an optional heading, such as one part of a batch.
type Section struct {
	Heading string
	// Main holds the few rows that matter most, to be shown large.
	Main []Row
	Rows []Row
}

// Field is something that the owner types or may change.
type Field struct {
	Name  string
	Label string
	// Unit follows the value, such as a token's symbol.
	Unit  string
	Value string
	// Toggle marks a yes-or-no field, whose Value is "true" or "false".
	Toggle bool
}

// Values maps the names of fields to what the owner typed.
type Values map[string]string

// Content is what a request says. Every string is plain text, and outside text in it has
// been through Plain.
type Content struct {
	Title    string
	Findings []Finding
	Sections []Section
	// Notes are sentences shown after the sections.
	Notes []string
	// Technical is folded away until asked for.
	Technical []Row
	// Fields are edited through Approvals.Revise, which gives new Content.
	Fields []Field
	// Incomplete is set while fields must still be filled in: it cannot be approved yet.
	Incomplete bool
	// Acknowledgements must each be ticked before approving.
	Acknowledgements []string
	// Button names the action that approving takes.
	Button string
	// Guarded asks for the passphrase, if the wallet has one, whatever the grade.
	Guarded bool
}

// Grade returns the worst grade among the findings.
func (c Content) Grade() Grade {
	grade := Routine
	for _, finding := range c.Findings {
		grade = max(grade, finding.Grade)
	}
	return grade
}

// Progress replaces an approved request's buttons.
type Progress struct {
	// Step of Steps transactions are confirmed.
	Step, Steps int
	Text        string
	// Done is set at the end, and Failed if it was a bad one.
	Done, Failed bool
}

// Request is one question as it stands.
type Request struct {
	// ID is never reused, and Revision changes whenever Content does.
	ID, Revision int
	// By and Exit are those of the Question.
	By        actor.Actor
	Exit      bool
	Simulated bool
	Deadline  time.Time
	Content
	NeedsPassphrase bool
	// Progress is nil while the request waits for an answer.
	Progress *Progress
}

// Urgency puts what the owner started before an agent's exit, and that before the rest.
func (r Request) Urgency() int {
	switch {
	case r.By.Kind == actor.Owner:
		return 2
	case r.Exit:
		return 1
	}
	return 0
}

// Approval is the owner's yes to exactly the revision that was shown.
type Approval struct {
	ID, Revision int
	Passphrase   string
	// Acknowledged is set when every acknowledgement was ticked.
	Acknowledged bool
}

// Notice is a desktop notification. Its wording is ours alone: no agent's name, no
// message and no private amount.
type Notice struct{ Title, Body string }
