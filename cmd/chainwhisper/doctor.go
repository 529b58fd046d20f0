package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"chainwhisper/setup/doctor"
)

func doctorCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check this installation and the node, changing nothing",
		Long: "Checks permissions, settings, keychain, tray, app, MCP clients and the node, and says what to do.\n" +
			"Exits with 3 if it finds a problem; warnings alone leave it at 0.",
		Args: cobra.NoArgs,
	}
	return reporting(command, func(ctx context.Context, _ []string) (fmt.Stringer, bool, error) {
		report := doctor.Examine(ctx)
		return diagnosis{report}, report.Count(doctor.Problem) == 0, ctx.Err()
	})
}

type diagnosis struct{ doctor.Report }

func (d diagnosis) String() string {
	width := 0
	for _, finding := range d.Findings {
		width = max(width, len(finding.Check))
	}
	var text strings.Builder
	for _, finding := range d.Findings {
		result := string(finding.Result)
		if finding.Advice != "" {
			result = strings.ToUpper(result)
		}
		fmt.Fprintf(&text, "%-8s %-*s  %s\n", result, width, finding.Check, finding.Detail)
		if finding.Advice != "" {
			fmt.Fprintf(&text, "%-8s %-*s  %s\n", "", width, "", finding.Advice)
		}
	}
	summary := fmt.Sprintf("Problems: %d. Warnings: %d.", d.Count(doctor.Problem), d.Count(doctor.Warning))
	return text.String() + "\n" + labelled(summary, d.Simulated)
}
