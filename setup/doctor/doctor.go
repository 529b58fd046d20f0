// Package doctor checks an installation and its node, and says what to do about each fault.
// It only reads, and every check has a deadline.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"chainwhisper/runtime/config"
	"chainwhisper/runtime/version"
	"chainwhisper/signer/owner"
)

// Result grades a finding.
type Result string

// The results. Only a Problem keeps the product from working.
const (
	OK      Result = "ok"
	Skipped Result = "skipped"
	Warning Result = "warning"
	Problem Result = "problem"
)

const maxText = 2000

// Finding is the outcome of one check. A warning or a problem always has advice.
type Finding struct {
	Check  string `json:"check"`
	Result Result `json:"result"`
	Detail string `json:"detail"`
	Advice string `json:"advice,omitempty"`
}

// Report is every finding. It holds no key, amount or RPC credential.
type Report struct {
	Version   string    `json:"version"`
	Network   string    `json:"network,omitempty"`
	Simulated bool      `json:"simulated"`
	Findings  []Finding `json:"findings"`
}

// Count returns how many findings have this result.
func (r Report) Count(result Result) (count int) {
	for _, finding := range r.Findings {
		if finding.Result == result {
			count++
		}
	}
	return count
}

// check is a check's name, from which its findings are made.
type check string

func (c check) found(result Result, format string, args ...any) Finding {
	return Finding{Check: string(c), Result: result, Detail: owner.Plain(fmt.Sprintf(format, args...), maxText)}
}

func (f Finding) then(advice string) Finding {
	f.Advice = owner.Plain(advice, maxText)
	return f
}

// Examine runs the checks. Those that need a configuration are left out if it is faulty.
func Examine(ctx context.Context) Report {
	report := Report{Version: version.Number}
	network, settings := checkConfiguration()
	report.Findings = slices.Concat([]Finding{checkPermissions()}, settings)
	if network == nil {
		report.Findings = append(report.Findings, checkTray())
		return report
	}
	report.Network, report.Simulated = network.Manifest.Name, network.Manifest.Simulated
	report.Findings = append(report.Findings, together(
		func() []Finding { return []Finding{checkKeychain(ctx, *network)} },
		func() []Finding { return []Finding{checkTray()} },
		func() []Finding { return []Finding{checkApp(ctx, *network)} },
		func() []Finding { return checkClients(network.Config) },
		func() []Finding { return checkNode(ctx, *network) },
	)...)
	return report
}

// together runs checks at once, so that their deadlines do not add up, and keeps their order.
func together(checks ...func() []Finding) []Finding {
	findings := make([][]Finding, len(checks))
	var group sync.WaitGroup
	for i, run := range checks {
		group.Go(func() { findings[i] = run() })
	}
	group.Wait()
	return slices.Concat(findings...)
}

// howToStart says how the owner starts a network's signer.
func howToStart(network config.Network) string {
	if network.Manifest.Simulated && !network.Paper {
		return "Start `chainwhisper sandbox` on this state directory."
	}
	return "Open the ChainWhisper app."
}
