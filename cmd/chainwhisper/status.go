package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"chainwhisper/runtime/config"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/timefmt"
	"chainwhisper/runtime/version"
	"chainwhisper/signer/api"
	"chainwhisper/signer/halt"
	"chainwhisper/signer/owner"
)

func statusCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "status",
		Short: "Show whether the app runs, whether it is paused or stopped, its agents and policies",
		Long:  "Shows how the signer stands, without starting it. Exits with 3 if it is not running or not answering.",
		Args:  cobra.NoArgs,
	}
	return reporting(command, func(ctx context.Context, _ []string) (fmt.Stringer, bool, error) {
		where, err := locate()
		if err != nil {
			return nil, false, err
		}
		s := readStatus(ctx, where)
		return s, s.App == api.Running, nil
	})
}

type status struct {
	App            api.Presence `json:"app"`
	StateDirectory string       `json:"stateDirectory"`
	api.Overview
}

// readStatus asks the signer, or else tells what the state directory shows.
func readStatus(ctx context.Context, where whereabouts) status {
	s := status{StateDirectory: where.Config.Directory}
	if s.Overview, s.App = api.NewClient(where.Config.Directory).Probe(ctx); s.App == api.Running {
		return s
	}
	stopped := halt.IsSet(where.Directory, halt.Stop)
	s.Overview = api.Overview{
		Network: where.Manifest.Name, Simulated: where.Manifest.Simulated, Wallet: where.Wallet,
		Stopped: stopped, Paused: stopped || halt.IsSet(where.Directory, halt.Pause),
		Agents: []string{}, Policies: []api.PolicyOverview{},
	}
	return s
}

func (s status) String() string {
	var lines []string
	row := func(label, format string, args ...any) {
		const maxValue = 500
		lines = append(lines, fmt.Sprintf("%-10s %s", label, owner.Plain(fmt.Sprintf(format, args...), maxValue)))
	}
	row("Network", "%s", s.Network)
	row("App", "%s", s.describeApp())
	row("State", "%s", s.StateDirectory)
	if s.Wallet != nil {
		row("Wallet", "%s", manifest.Hex(*s.Wallet))
	}
	switch {
	case s.Stopped:
		row("Halted", "STOPPED: every write from agents is refused")
	case s.Paused:
		row("Halted", "PAUSED: no policy signs")
	default:
		row("Halted", "no")
	}
	if s.App == api.Running {
		row("Mode", "%s", s.Mode)
		row("Requests", "%d waiting for you, %d operations unfinished", s.Waiting, s.Unfinished)
	}
	if s.Problem != "" {
		row("Problem", "%s", s.Problem)
	}
	for _, agent := range s.Agents {
		row("Agent", "%q", agent)
	}
	for _, p := range s.Policies {
		row("Policy", "%s, for %q, until %s", p.Summary, p.Agent, timefmt.Format(p.ExpiresAt))
	}
	return strings.Join(lines, "\n")
}

func (s status) describeApp() string {
	switch {
	case s.App == api.NotRunning:
		return "not running"
	case s.App == api.NotAnswering:
		return "not answering; quit it and start it again"
	case s.Version != version.Number:
		return "running version " + s.Version + "; restart it to get " + version.Number
	}
	return "running, version " + s.Version
}

// whereabouts is where the signer listens and keeps its pause and stop.
type whereabouts struct {
	config.Network
	// unsure is why the directory is only the likely one, or nil.
	unsure error
}

// locate finds the signer in spite of a faulty configuration, which a running app does not
// read again, and which must never keep the owner from stopping it.
func locate() (whereabouts, error) {
	var w whereabouts
	cfg, faulty := config.Load()
	if faulty != nil {
		directory, sure, err := config.Locate()
		if err != nil {
			return w, err
		}
		if err := config.CheckDirectory(directory); err != nil {
			return w, err
		}
		if cfg = config.At(directory); !sure {
			w.unsure = faulty
		}
	}
	network, err := cfg.Network()
	if err != nil {
		faulty, network = err, cfg.Presumed()
	}
	if faulty != nil {
		tell("chainwhisper: warning: %s", plainLines(faulty.Error()))
	}
	w.Network = network
	return w, nil
}
