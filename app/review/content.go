package review

import (
	"cmp"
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
func findings(all []owner.Finding) []fyne.CanvasObject {
	if len(all) == 0 {
		return nil
	}
	tones := map[owner.Grade]ui.Tone{owner.Routine: ui.Accent, owner.Warning: ui.Caution, owner.Danger: ui.Bad}
	worstFirst := func(a, b owner.Finding) int { return cmp.Compare(b.Grade, a.Grade) }
	list := ui.Column(6)
	for _, finding := range slices.SortedStableFunc(slices.Values(all), worstFirst) {
		list.Objects = append(list.Objects, ui.Banner(tones[finding.Grade], finding.Text))
	}
	return ui.Parts(list)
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
			rows := ui.Column(7)
			for _, row := range section.Rows {
				rows.Objects = append(rows.Objects, ui.Pair(row.Label, rowValue(view.value(row))))
			}
			parts = append(parts, rows)
		}
		if parts != nil {
			cards = append(cards, ui.Card(parts...))
		}
	}
	return cards
}

// rowValue keeps an address on one line, in letters that are easy to compare.
func rowValue(text string) fyne.CanvasObject {
	if common.IsHexAddress(text) {
		return ui.Inset(0, 3, ui.Code(text).Sized(11))
	}
	return ui.Body(text)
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

func notes(all []string) []fyne.CanvasObject {
	if len(all) == 0 {
		return nil
	}
	list := ui.Column(6)
	for _, note := range all {
		list.Objects = append(list.Objects, ui.Quiet(note).Sized(13))
	}
	return ui.Parts(ui.Inset(4, 0, list))
}

func technical(rows []owner.Row) []fyne.CanvasObject {
	if len(rows) == 0 {
		return nil
	}
	var parts []fyne.CanvasObject
	for _, row := range rows {
		parts = append(parts, ui.Column(2, ui.Small(row.Label), ui.Code(cmp.Or(row.Exact, row.Value))))
	}
	return ui.Parts(ui.Card(parts...))
}
