package review

import (
	"errors"
	"fmt"
	"slices"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"chainwhisper/app/look"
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

	head       *look.Live[string]
	findings   *look.Live[[]owner.Finding]
	notes      *look.Live[[]string]
	sections   *look.Live[sectionsView]
	technical  *look.Live[[]owner.Row]
	statements *look.Live[[]string]
	progress   *look.Live[*owner.Progress]
	form       *form
	checks     []*look.Check

	exact, unfolded  bool
	armed, approving bool
	refusal          error
	arming, linger   look.Timer
}

func newSheet(w *Window, request owner.Request) *sheet {
	s := &sheet{controls: w.controls, window: w, request: owner.Request{ID: request.ID}}
	s.head = look.NewLive(func(title string) []fyne.CanvasObject { return head(title, request.Agent) })
	s.findings = look.NewLive(findings)
	s.sections = look.NewLive(sections)
	s.notes = look.NewLive(notes)
	s.technical = look.NewLive(technical)
	s.statements = look.NewLive(s.buildStatements)
	s.progress = look.NewLive(progress)
	s.form = newForm(s, !request.Incomplete)

	// Fields that must be filled in come first, where the facts cannot push them about.
	facts := look.Parts(s.findings.Box, s.sections.Box, s.form.live.Box)
	switch {
	case request.Incomplete:
		facts = look.Parts(s.form.live.Box, s.findings.Box, s.sections.Box)
	case len(request.Fields) > 0:
		facts = slices.Insert(facts, 1, s.form.shortcut())
	}
	body := slices.Concat(look.Parts(s.head.Box), facts,
		look.Parts(s.notes.Box, s.statements.Box, look.Row(4, s.technicalButton, s.exactButton), s.technical.Box))
	s.page = look.Page(720, look.Inset(20, 12, look.Column(10, body...)))
	footer := look.Column(10, s.progress.Box, s.hint, s.passphrase, s.answers, s.closing)
	s.root = look.Column(0, look.Fill(s.page), look.Line(), look.Strip(look.Inset(20, 16, footer)))
	return s
}

func (s *sheet) buildStatements(statements []string) []fyne.CanvasObject {
	s.checks = nil
	var rows []fyne.CanvasObject
	for _, statement := range statements {
		check := look.NewCheck(statement, false, func(bool) { s.showFooter() })
		s.checks = append(s.checks, check)
		rows = append(rows, check.Row)
	}
	if rows == nil {
		return nil
	}
	return look.Parts(look.Card(rows...))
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
	s.exactButton.SetText(map[bool]string{false: "Exact values", true: "Short values"}[s.exact])
	look.ShowIf(len(s.request.Technical) > 0, s.technicalButton)
	look.ShowIf(hasExact(s.request.Sections), s.exactButton)
}

func (s *sheet) showFooter() {
	waits := s.request.Progress == nil
	look.ShowIf(waits, s.answers)
	look.ShowIf(!waits, s.closing)
	look.ShowIf(waits && s.request.NeedsPassphrase, s.passphrase)
	look.EnableIf(s.armed, s.close)
	if !waits {
		s.hint.Say("", look.Muted)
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
		hint, tone = look.Explain(s.refusal), look.Bad
	}
	s.hint.Say(hint, tone)
	look.EnableIf(s.canApprove(), s.approve)
	if s.approve.Disabled() && s.window.window.Canvas().Focused() == s.approve {
		s.window.window.Canvas().Unfocus()
	}
}

// obstacle says what stands between the owner and approving, or returns "".
func (s *sheet) obstacle() (string, look.Tone) {
	unticked := slices.ContainsFunc(s.checks, func(c *look.Check) bool { return !c.Checked })
	switch {
	case s.approving:
		return "Checking…", look.Muted
	case s.form.problem != nil:
		return look.Explain(s.form.problem), look.Bad
	case !s.form.settled():
		return "Working out your changes…", look.Muted
	case s.request.Incomplete:
		return "Fill in every field to go on.", look.Muted
	case unticked:
		return "To go on, tick each statement at the end of the request.", look.Muted
	case s.request.NeedsPassphrase && s.passphrase.Text == "":
		return "This needs your passphrase.", look.Muted
	}
	return "", look.Muted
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
	desk := s.window.desk
	approval := owner.Approval{ID: s.request.ID, Revision: s.request.Revision, Passphrase: s.passphrase.Text, Acknowledged: true}
	s.approving, s.refusal = true, nil
	s.form.enable(false)
	s.showFooter()
	look.Go(func() error { return desk.Approve(approval) }, func(err error) {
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
		look.Arrange()
		look.Reveal(s.technical.Box)
	}
}

func progress(p *owner.Progress) []fyne.CanvasObject {
	switch {
	case p == nil:
		return nil
	case p.Failed:
		return look.Parts(look.Banner(look.Bad, p.Text))
	case p.Done:
		return look.Parts(look.Banner(look.Good, p.Text))
	}
	count := ""
	if p.Steps > 0 {
		count = fmt.Sprintf("%d of %d confirmed", p.Step, p.Steps)
	}
	// The step under way counts as half done, so that the bar is never empty.
	permille := (2*p.Step + 1) * 500 / max(1, p.Steps)
	return look.Parts(look.Column(8,
		look.Row(10, look.Fill(look.Strong(p.Text)), look.Small(count).OneLine()),
		look.Bar(permille, look.Accent),
		look.Small("Closing this window does not stop what you approved.")))
}
