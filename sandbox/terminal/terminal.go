// Package terminal answers a sandbox signer's requests where there is no desktop. It
// refuses to serve any other network: on mainnet only a window can approve.
package terminal

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/order"
	"chainwhisper/signer/owner"
)

// Mode is how requests are answered.
type Mode string

// The modes.
const (
	Ask     Mode = "ask"
	Approve Mode = "approve"
	Decline Mode = "decline"
)

// Owner stands in for the app's windows.
type Owner struct {
	Controls owner.Controls
	Mode     Mode
	// In gives answers and commands, one a line. It may be nil.
	In  io.Reader
	Out io.Writer

	// typed holds answers that no question has taken yet.
	typed []string
	// shown is the request on the screen, and values what has been typed into its fields.
	shown  owner.Request
	values owner.Values
	// field is the index of the field being asked for, or -1 at the final question.
	field int
}

// Run answers until ctx ends.
func (o *Owner) Run(ctx context.Context) error {
	if !o.Controls.State().Simulated {
		return errors.New("only a sandbox can be answered from a terminal")
	}
	changes, lines := o.Controls.Watch(ctx), o.readLines(ctx)
	for {
		for o.step() {
		}
		select {
		case <-ctx.Done():
			return nil
		case <-changes:
		case line := <-lines:
			if !o.command(ctx, line) {
				o.typed = append(o.typed, line)
			}
		}
	}
}

func (o *Owner) readLines(ctx context.Context) <-chan string {
	lines := make(chan string)
	if o.In == nil {
		return lines
	}
	go func() {
		for scanner := bufio.NewScanner(o.In); scanner.Scan(); {
			select {
			case lines <- strings.TrimSpace(scanner.Text()):
			case <-ctx.Done():
				return
			}
		}
	}()
	return lines
}

func (o *Owner) printf(format string, args ...any) {
	_, _ = fmt.Fprintf(o.Out, format, args...) // A closed terminal must not stop the signer.
}

// step does one thing about the oldest waiting request, and reports whether there may be more to do.
func (o *Owner) step() bool {
	approvals := o.Controls.Approvals()
	requests := approvals.Requests()
	for _, request := range requests {
		if request.Progress != nil && request.Progress.Done {
			o.printf("%s: %s\n", request.Title, request.Progress.Text)
			approvals.Decline(request.ID)
		}
	}
	i := slices.IndexFunc(requests, func(r owner.Request) bool { return r.Progress == nil })
	if i < 0 {
		return false
	}
	request := requests[i]
	if request.ID != o.shown.ID || request.Revision != o.shown.Revision {
		o.show(request)
	}
	switch {
	case o.Mode == Approve && request.Incomplete:
		approvals.Refuse(request.ID, fault.New(fault.PrivateInputUnavailable, "nobody is at this sandbox to type confidential amounts").
			Then(`Prepare again with privateAmountMode "agent-provided", or run the sandbox with --owner ask.`))
	case o.Mode != Ask:
		o.decide(o.Mode == Approve)
	case len(o.typed) == 0:
		return false
	default:
		line := o.typed[0]
		o.typed = o.typed[1:]
		o.answer(line)
	}
	return true
}

func (o *Owner) show(request owner.Request) {
	o.shown, o.field, o.values = request, -1, owner.Values{}
	for _, field := range request.Fields {
		o.values[field.Name] = field.Value
	}
	o.printf("%s", render(request))
	if request.Incomplete {
		o.field = 0
	}
	o.prompt()
}

func (o *Owner) prompt() {
	switch {
	case o.Mode != Ask:
	case o.field >= 0:
		field := o.shown.Fields[o.field]
		o.printf("%s [%s] %s: ", field.Label, o.values[field.Name], field.Unit)
	case len(o.shown.Fields) > 0:
		o.printf("%s? [y/N, or e to edit] ", o.shown.Button)
	default:
		o.printf("%s? [y/N] ", o.shown.Button)
	}
}

func (o *Owner) answer(line string) {
	switch word := strings.ToLower(line); {
	case word == "n" || word == "no":
		o.decide(false)
	case o.field >= 0:
		o.fill(line)
	case word == "e" && len(o.shown.Fields) > 0:
		o.field = 0
		o.prompt()
	default:
		o.decide(word == "y" || word == "yes")
	}
}

// fill takes one field, and after the last has the request worked out again.
func (o *Owner) fill(line string) {
	if line != "" {
		o.values[o.shown.Fields[o.field].Name] = line
	}
	if o.field++; o.field == len(o.shown.Fields) {
		err := o.Controls.Approvals().Revise(o.shown.ID, o.values)
		if err == nil {
			return
		}
		o.printf("Not accepted: %v. Type n to decline.\n", err)
		o.field = 0
	}
	o.prompt()
}

func (o *Owner) decide(approve bool) {
	approvals := o.Controls.Approvals()
	if approve && approvals.Approve(owner.Approval{ID: o.shown.ID, Revision: o.shown.Revision, Acknowledged: true}) == nil {
		o.printf("Approved.\n")
		return
	}
	approvals.Decline(o.shown.ID)
	o.printf("Declined.\n")
}

var gradeWords = map[owner.Grade]string{owner.Routine: "Note", owner.Warning: "WARNING", owner.Danger: "DANGER"}

// render writes a request as the review window would show it.
func render(request owner.Request) string {
	lines := []string{"", "=== " + request.Title + " (SIMULATED) ==="}
	row := func(label, value string) { lines = append(lines, fmt.Sprintf("  %-24s %s", label, value)) }
	if request.By.IsAgent() {
		row("Asked by agent", fmt.Sprintf("%q", request.By.Agent))
	}
	for _, section := range request.Sections {
		if section.Heading != "" {
			lines = append(lines, section.Heading)
		}
		for _, r := range slices.Concat(section.Main, section.Rows) {
			row(r.Label, r.Value)
		}
	}
	for _, finding := range request.Findings {
		lines = append(lines, "  "+gradeWords[finding.Grade]+": "+finding.Text)
	}
	for _, note := range request.Notes {
		lines = append(lines, "  "+note)
	}
	for _, statement := range request.Acknowledgements {
		lines = append(lines, "  By approving you confirm: "+statement)
	}
	return strings.Join(lines, "\n") + "\n"
}

// Commands describes what can be typed in place of the tray's menu.
const Commands = "pause, resume, stop, clear-stop, cancel-all, revoke POLICY, cut-off AGENT, share HANDLE, accept LINK, export FILE"

// command starts the owner's command on a line, and reports whether it is one. It runs in
// the background, since it may itself ask for an answer.
func (o *Owner) command(ctx context.Context, line string) bool {
	name, argument, _ := strings.Cut(line, " ")
	argument = strings.TrimSpace(argument)
	c, result := o.Controls, "done"
	run, known := map[string]func() error{
		"pause":      c.Pause,
		"stop":       c.Stop,
		"resume":     func() error { return c.Resume(ctx) },
		"clear-stop": func() error { return c.ClearStop(ctx) },
		"cancel-all": func() error { return c.PauseAndCancel(ctx) },
		"revoke":     func() error { return c.Revoke(argument) },
		"cut-off":    func() error { return c.CutOff(argument) },
		"export":     func() error { return o.export(argument) },
		"share": func() error {
			id, err := order.ParseHandle("the order", argument)
			if err == nil {
				result, err = c.ShareLink(ctx, id)
			}
			return err
		},
		"accept": func() error {
			id, err := c.AcceptLink(ctx, argument)
			result = id.String()
			return err
		},
	}[name]
	if known {
		go func() {
			if err := run(); err != nil {
				result = "failed: " + err.Error()
			}
			o.printf("%s: %s\n", name, result)
		}()
	}
	return known
}

// export writes the audit log to a new private file, and leaves none if it fails.
func (o *Owner) export(path string) error {
	if path = strings.Trim(path, `"'`); path == "" {
		return errors.New("name a new file, as in: export receipts.json")
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(o.Controls.ExportReceipts(file), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
