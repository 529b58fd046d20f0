package terminal

import (
	"fmt"
	"slices"
	"strings"

	"chainwhisper/signer/owner"
)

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
