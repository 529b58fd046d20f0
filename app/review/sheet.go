package review

import (
	"errors"
	"slices"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"chainwhisper/app/ui"
	"chainwhisper/signer/owner"
)

// sheet is one request on the screen, from its first showing to its end. What the owner
// types or ticks lives here, so none of it can carry over to another request.
type sheet struct {
	*controls
	window  *Window
	request owner.Request
	root    *fyne.Container
	page    *fyne.Container

	head       *ui.Live[string]
	findings   *ui.Live[[]owner.Finding]
	notes      *ui.Live[[]string]
	sections   *ui.Live[sectionsView]
	technical  *ui.Live[[]owner.Row]
	statements *ui.Live[[]string]
	progress   *ui.Live[*owner.Progress]
	form       *form
	checks     []*ui.Check

	exact, unfolded  bool
	armed, approving bool
	refusal          error
	arming, linger   ui.Timer
}

func newSheet(w *Window, request owner.Request) *sheet {
	s := &sheet{controls: w.controls, window: w, request: owner.Request{ID: request.ID}}
	s.head = ui.NewLive(func(title string) []fyne.CanvasObject { return head(title, request.By.Agent) })
	s.findings = ui.NewList(findings)
	s.sections = ui.NewLive(sections)
	s.notes = ui.NewList(notes)
	s.technical = ui.NewList(technical)
	s.statements = ui.NewLive(s.buildStatements)
	s.progress = ui.NewLive(progress)
	s.form = newForm(s, !request.Incomplete)

	// Fields that must be filled in come first, where the facts cannot push them about.
	facts := ui.Parts(s.findings.Box, s.sections.Box, s.form.live.Box)
	switch {
	case request.Incomplete:
		facts = ui.Parts(s.form.live.Box, s.findings.Box, s.sections.Box)
	case len(request.Fields) > 0:
		facts = slices.Insert(facts, 1, s.form.shortcut())
	}
	body := slices.Concat(ui.Parts(s.head.Box), facts,
		ui.Parts(s.notes.Box, s.statements.Box, ui.Row(4, s.technicalButton, s.exactButton), s.technical.Box))
	s.page = ui.Page(720, ui.Inset(20, 12, ui.Column(10, body...)))
	footer := ui.Column(10, s.progress.Box, s.hint, s.passphrase, s.answers, s.closing)
	s.root = ui.Column(0, ui.Fill(s.page), ui.Line(), ui.Strip(ui.Inset(20, 16, footer)))
	return s
}

func (s *sheet) buildStatements(statements []string) []fyne.CanvasObject {
	s.checks = nil
	var rows []fyne.CanvasObject
	for _, statement := range statements {
		check := ui.NewCheck(statement, false, func(bool) { s.showFooter() })
		s.checks = append(s.checks, check)
		rows = append(rows, check.Row)
	}
	if rows == nil {
		return nil
	}
	return ui.Parts(ui.Card(rows...))
}

// show puts the request, as it now stands, on the screen.
func (s *sheet) show(request owner.Request) {
	before := s.request
	s.request = request
	s.head.Set(request.Title)
	s.findings.Set(request.Findings)
	s.notes.Set(request.Notes)
	s.statements.Set(request.Acknowledgements)
	s.form.show(request.Fields)
	s.showDetails()
	s.progress.Set(request.Progress)
	if request.Revision != before.Revision {
		s.refusal = nil
		s.disarm()
	}
	if request.Progress != nil {
		s.showApproved(before.Progress)
	}
	s.showFooter()
}

func (s *sheet) showApproved(before *owner.Progress) {
	if before == nil {
		s.window.window.Canvas().Unfocus()
		s.forget()
		s.form.enable(false)
		for _, check := range s.checks {
			check.Disable()
		}
		s.disarm()
	}
	if now := s.request.Progress; now.Done && !now.Failed && (before == nil || !before.Done) {
		s.linger.Start(lingerFor, s.window.Dismiss)
	}
}

func (s *sheet) showDetails() {
	s.sections.Set(sectionsView{s.request.Sections, s.exact})
	rows, icon := []owner.Row(nil), theme.MenuExpandIcon()
	if s.unfolded {
		rows, icon = s.request.Technical, theme.MenuDropDownIcon()
	}
	s.technical.Set(rows)
	s.technicalButton.SetIcon(icon)
	label := "Exact values"
	if s.exact {
		label = "Short values"
	}
	s.exactButton.SetText(label)
	ui.ShowIf(len(s.request.Technical) > 0, s.technicalButton)
	ui.ShowIf(hasExact(s.request.Sections), s.exactButton)
}

func (s *sheet) showFooter() {
	waits := s.request.Progress == nil
	ui.ShowIf(waits, s.answers)
	ui.ShowIf(!waits, s.closing)
	ui.ShowIf(waits && s.request.NeedsPassphrase, s.passphrase)
	ui.EnableIf(s.armed, s.close)
	if !waits {
		s.hint.Say("", ui.Muted)
		return
	}
	importance := widget.HighImportance
	if s.request.Grade() == owner.Danger {
		importance = widget.DangerImportance
	}
	// The button's width is fixed; the title above says the same at any length.
	if label := owner.Plain(s.request.Button, 36); s.approve.Text != label || s.approve.Importance != importance {
		s.approve.Importance = importance
		s.approve.SetText(label)
	}
	hint, tone := s.obstacle()
	if s.refusal != nil {
		hint, tone = ui.Explain(s.refusal), ui.Bad
	}
	s.hint.Say(hint, tone)
	ui.EnableIf(s.canApprove(), s.approve)
	if s.approve.Disabled() && s.window.window.Canvas().Focused() == s.approve {
		s.window.window.Canvas().Unfocus()
	}
}

// obstacle says what stands between the owner and approving, or returns "".
func (s *sheet) obstacle() (string, ui.Tone) {
	unticked := slices.ContainsFunc(s.checks, func(c *ui.Check) bool { return !c.Checked })
	switch {
	case s.approving:
		return "Checking…", ui.Muted
	case s.form.problem != nil:
		return ui.Explain(s.form.problem), ui.Bad
	case !s.form.settled():
		return "Working out your changes…", ui.Muted
	case s.request.Incomplete:
		return "Fill in every field to go on.", ui.Muted
	case unticked:
		return "To go on, tick each statement at the end of the request.", ui.Muted
	case s.request.NeedsPassphrase && s.passphrase.Text == "":
		return "This needs your passphrase.", ui.Muted
	}
	return "", ui.Muted
}

func (s *sheet) canApprove() bool {
	obstacle, _ := s.obstacle()
	return s.armed && obstacle == "" && s.request.Progress == nil
}

// disarm makes the approve button inert for Delay from now.
func (s *sheet) disarm() {
	s.armed = false
	s.arming.Start(Delay, func() {
		s.armed = true
		s.showFooter()
	})
	s.showFooter()
}

func (s *sheet) stop() {
	s.arming.Stop()
	s.linger.Stop()
	s.form.pause.Stop()
	s.forget()
}

func (s *sheet) current() bool { return s.window.sheet == s }

func (s *sheet) onApprove() {
	if !s.canApprove() {
		return
	}
	approvals := s.window.approvals
	approval := owner.Approval{ID: s.request.ID, Revision: s.request.Revision, Passphrase: s.passphrase.Text, Acknowledged: true}
	s.approving, s.refusal = true, nil
	s.form.enable(false)
	s.showFooter()
	ui.Go(func() error { return approvals.Approve(approval) }, func(err error) {
		if !s.current() {
			return
		}
		s.approving = false
		if err != nil {
			s.form.enable(true)
		}
		if err != nil && !errors.Is(err, owner.ErrGone) {
			s.forget()
			s.refusal = err
		}
		s.window.Refresh()
	})
}

func (s *sheet) onPassphrase() {
	s.refusal = nil
	s.showFooter()
}

func (s *sheet) onExact() {
	s.exact = !s.exact
	s.showDetails()
}

func (s *sheet) onTechnical() {
	s.unfolded = !s.unfolded
	s.showDetails()
	if s.unfolded {
		ui.Arrange()
		ui.Reveal(s.technical.Box)
	}
}

const buttonHeight, approveWidth = 44, 300

// controls are the buttons and the passphrase, which serve one sheet after another. Fyne
// keeps a discarded control in its caches for a while, so a flood of requests must not
// make new ones.
type controls struct {
	exactButton, technicalButton *ui.Button
	approve, close               *ui.Button
	passphrase                   *ui.Entry
	hint                         *ui.Text
	answers, closing             *fyne.Container
}

func newControls(w *Window) *controls {
	onSheet := func(handler func(*sheet)) func() {
		return func() {
			if w.sheet != nil {
				handler(w.sheet)
			}
		}
	}
	c := &controls{
		exactButton:     ui.NewButton("", onSheet((*sheet).onExact)).Flat().With(theme.VisibilityIcon()),
		technicalButton: ui.NewButton("Technical details", onSheet((*sheet).onTechnical)).Flat(),
		approve:         ui.NewButton("", onSheet((*sheet).onApprove)).Primary(),
		close:           ui.NewButton("Close", w.Dismiss),
		passphrase:      ui.NewSecret("Your passphrase"),
		hint:            ui.Small("").Sized(13),
	}
	c.passphrase.OnChanged = func(string) { onSheet((*sheet).onPassphrase)() }
	answers := ui.Columns(10, ui.Fill(ui.NewButton("Decline", w.Dismiss)), ui.Fixed(approveWidth, 0, c.approve))
	c.answers = ui.Columns(0, ui.Space(), ui.Fixed(width-40, buttonHeight, answers))
	c.closing = ui.Columns(0, ui.Space(), ui.Fixed(approveWidth/2, buttonHeight, c.close))
	return c
}

// forget empties the passphrase, and hides it again if the owner had it shown.
func (c *controls) forget() {
	c.passphrase.Password = true
	c.passphrase.SetText("")
}
