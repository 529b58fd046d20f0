package review

import (
	"cmp"
	"fmt"
	"slices"

	"fyne.io/fyne/v2"
	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/app/ui"
	"chainwhisper/signer/owner"
)

func gradeBadge(grade owner.Grade) []fyne.CanvasObject {
	switch grade {
	case owner.Danger:
		return ui.Parts(ui.Badge("DANGER", ui.Bad))
	case owner.Warning:
		return ui.Parts(ui.Badge("WARNING", ui.Caution))
	}
	return nil
}

func head(title, agent string) []fyne.CanvasObject {
	asker := ui.Parts(ui.Fill(ui.Quiet("You started this in the app")))
	if agent != "" {
		asker = ui.Parts(ui.Quiet("Asked by the agent named").OneLine(), ui.Fill(ui.Strong(owner.AgentName(agent))))
	}
	return ui.Parts(ui.Column(2, ui.Title(title), ui.Columns(5, asker...)))
}

// findings lists the reasons for the grade, worst first.
func findings(all []owner.Finding) fyne.CanvasObject {
	tones := map[owner.Grade]ui.Tone{owner.Routine: ui.Accent, owner.Warning: ui.Caution, owner.Danger: ui.Bad}
	worstFirst := slices.SortedStableFunc(slices.Values(all), func(a, b owner.Finding) int { return cmp.Compare(b.Grade, a.Grade) })
	return ui.Column(6, ui.Each(worstFirst, func(f owner.Finding) fyne.CanvasObject { return ui.Banner(tones[f.Grade], f.Text) })...)
}

type sectionsView struct {
	sections []owner.Section
	exact    bool
}

func sections(view sectionsView) []fyne.CanvasObject {
	var cards []fyne.CanvasObject
	for _, section := range view.sections {
		var parts []fyne.CanvasObject
		if section.Heading != "" {
			parts = append(parts, ui.Heading(section.Heading))
		}
		for _, row := range section.Main {
			parts = append(parts, ui.Column(0, ui.Quiet(row.Label).Sized(13), mainValue(view.value(row), len(view.sections))))
		}
		if len(section.Main) > 0 && len(section.Rows) > 0 {
			parts = append(parts, ui.Line())
		}
		if len(section.Rows) > 0 {
			parts = append(parts, ui.Column(7, ui.Each(section.Rows, view.row)...))
		}
		if parts != nil {
			cards = append(cards, ui.Card(parts...))
		}
	}
	return cards
}

// row keeps an address on one line, in letters that are easy to compare.
func (v sectionsView) row(row owner.Row) fyne.CanvasObject {
	value := fyne.CanvasObject(ui.Body(v.value(row)))
	if common.IsHexAddress(v.value(row)) {
		value = ui.Inset(0, 3, ui.Code(v.value(row)).Sized(11))
	}
	return ui.Columns(12, ui.Fixed(150, 0, ui.Quiet(row.Label)), ui.Fill(value))
}

// mainValue is as large as its length, and the number of sections to read, allow.
func mainValue(text string, sections int) *ui.Text {
	if len(text) > 34 || sections > 3 {
		return ui.Figure(text).Sized(17)
	}
	return ui.Figure(text)
}

func (v sectionsView) value(row owner.Row) string {
	if v.exact {
		return cmp.Or(row.Exact, row.Value)
	}
	return row.Value
}

func hasExact(sections []owner.Section) bool {
	shortened := func(row owner.Row) bool { return row.Exact != "" && row.Exact != row.Value }
	return slices.ContainsFunc(sections, func(s owner.Section) bool {
		return slices.ContainsFunc(s.Main, shortened) || slices.ContainsFunc(s.Rows, shortened)
	})
}

func notes(all []string) fyne.CanvasObject {
	return ui.Inset(4, 0, ui.Column(6, ui.Each(all, func(note string) fyne.CanvasObject { return ui.Quiet(note).Sized(13) })...))
}

func technical(rows []owner.Row) fyne.CanvasObject {
	return ui.Card(ui.Each(rows, func(row owner.Row) fyne.CanvasObject {
		return ui.Column(2, ui.Small(row.Label), ui.Code(cmp.Or(row.Exact, row.Value)))
	})...)
}

func progress(p *owner.Progress) []fyne.CanvasObject {
	switch {
	case p == nil:
		return nil
	case p.Failed:
		return ui.Parts(ui.Banner(ui.Bad, p.Text))
	case p.Done:
		return ui.Parts(ui.Banner(ui.Good, p.Text))
	}
	count := ""
	if p.Steps > 0 {
		count = fmt.Sprintf("%d of %d confirmed", p.Step, p.Steps)
	}
	// The step under way counts as half done, so that the bar is never empty.
	permille := (2*p.Step + 1) * 500 / max(1, p.Steps)
	return ui.Parts(ui.Column(8,
		ui.Row(10, ui.Fill(ui.Strong(p.Text)), ui.Small(count).OneLine()),
		ui.Bar(permille, ui.Accent),
		ui.Small("Closing this window does not stop what you approved.")))
}
