// Package doctor checks an installation and its node, and says what to do about each fault.
// It only reads, and every check has a deadline.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"chainwhisper/runtime/config"
	"chainwhisper/runtime/version"
	"chainwhisper/setup/connect"
	"chainwhisper/setup/display"
	"chainwhisper/signer/api"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/wallet"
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
	network, settings := checkConfiguration()
	report := Report{Version: version.Number, Findings: []Finding{checkPermissions(), settings}}
	if network == nil {
		report.Findings = append(report.Findings, checkTray())
		return report
	}
	report.Network, report.Simulated = network.Manifest.Name, network.Manifest.Simulated
	// These run at once, so that their deadlines do not add up.
	var group sync.WaitGroup
	var keychain, tray, app Finding
	var clients, chain []Finding
	group.Go(func() { keychain = checkKeychain(ctx, *network) })
	group.Go(func() { tray = checkTray() })
	group.Go(func() { app = checkApp(ctx, *network) })
	group.Go(func() { clients = checkClients(network.Config) })
	group.Go(func() { chain = checkNode(ctx, *network) })
	group.Wait()
	report.Findings = slices.Concat(report.Findings, []Finding{keychain, tray, app}, clients, chain)
	return report
}

// howToStart says how the owner starts a network's signer.
func howToStart(network config.Network) string {
	if network.Manifest.Simulated && !network.Paper {
		return "Start `chainwhisper sandbox` on this state directory."
	}
	return "Open the ChainWhisper app."
}

const keychainPatience = 3 * time.Second

func checkKeychain(ctx context.Context, network config.Network) Finding {
	const c = check("keychain")
	if network.Manifest.Simulated {
		return c.found(Skipped, "a sandbox never opens the keychain")
	}
	ctx, cancel := context.WithTimeout(ctx, keychainPatience)
	defer cancel()
	vault := wallet.NewVault(network.Directory, wallet.SystemKeychain{})
	trouble := vault.Probe(ctx)
	info, err := vault.Info(ctx)
	switch {
	case trouble != nil && !errors.Is(trouble, wallet.ErrNoKeychain) && !errors.Is(trouble, wallet.ErrKeychainLocked):
		return c.found(Problem, "%v", trouble).then("Open the app, which says how to restore the wallet from its backup.")
	case info.Place == wallet.InFile:
		return c.found(OK, "not needed: the wallet is in a private file, locked with your passphrase")
	case errors.Is(trouble, wallet.ErrKeychainLocked):
		return c.found(Warning, "%v", trouble).then(wallet.ErrKeychainLocked.Next)
	case trouble != nil && err == nil:
		return c.found(Problem, "%v, and the wallet is in it", trouble).then(wallet.ErrNoKeychain.Next)
	case trouble != nil:
		return c.found(Warning, "%v, so a new wallet would go in a file that needs a passphrase", trouble).then(wallet.ErrNoKeychain.Next)
	case err != nil:
		return c.found(Warning, "it answers, but %v", err).then(wallet.ErrNoWallet.Next)
	}
	return c.found(OK, "it answers, and is where the wallet is kept")
}

func checkTray() Finding {
	const c = check("tray")
	if err := display.Check(); err != nil {
		return c.found(Warning, "%v", err).then("Run doctor from your desktop; under Wayland the app needs XWayland. Without a desktop only the sandbox can sign.")
	}
	if !display.HasTray() {
		return c.found(Warning, "this desktop shows no tray icons").
			then("On GNOME, enable the AppIndicator extension. Until then, start the app again to bring up its window.")
	}
	return c.found(OK, "the desktop shows tray icons")
}

func checkApp(ctx context.Context, network config.Network) Finding {
	const c = check("app")
	overview, presence := api.NewClient(network.Config.Directory).Probe(ctx)
	switch {
	case presence == api.NotRunning:
		return c.found(Warning, "not running").then(howToStart(network))
	case presence == api.NotAnswering:
		return c.found(Problem, "running, but not answering").then("Quit it and start it again. `chainwhisper stop` works meanwhile.")
	case overview.Version != version.Number:
		return c.found(Problem, "version %s is running, and this is %s", overview.Version, version.Number).then("Restart the app, and then your MCP clients.")
	case overview.Problem != "":
		return c.found(Problem, "running, but reports: %s", overview.Problem).then("Open the app's window and follow what it says.")
	case overview.Stopped:
		return c.found(Warning, "running, but stopped: it refuses every write from agents").then("When you are ready, clear the stop in the app.")
	}
	return c.found(OK, "version %s is running, in mode %s", overview.Version, overview.Mode)
}

func checkPermissions() Finding {
	const c = check("permissions")
	directory, _, err := config.Locate()
	if err == nil {
		err = config.CheckDirectory(directory)
	}
	if err != nil {
		return c.found(Problem, "%v", err).then("Make the state directory a real folder that only your account can open.")
	}
	info, err := os.Stat(directory)
	switch {
	case err != nil:
		return c.found(OK, "%s does not exist yet; the app will create it", directory)
	case info.Mode().Perm()&0o200 == 0:
		return c.found(Problem, "%s is read-only", directory).then("Run chmod 700 on it.")
	}
	return c.found(OK, "%s is private to your account", directory)
}

// checkConfiguration returns no network if the configuration is faulty.
func checkConfiguration() (*config.Network, Finding) {
	const c = check("configuration")
	var network config.Network
	cfg, err := config.Load()
	if err == nil {
		network, err = cfg.Network()
	}
	if err != nil {
		return nil, c.found(Problem, "%v", err).then("Correct it and run doctor again: the other checks depend on it.")
	}
	switch key, err := cfg.FindKey(); {
	case err != nil:
		return &network, c.found(Problem, "%v", err).then("Correct that key, or remove it if the app already holds the wallet.")
	case key != nil:
		return &network, c.found(Warning, "a wallet key is in plain text in %s, where an agent can read it", cmp.Or(key.File, "the environment")).
			then("Import it in the app, and then remove it from there.")
	}
	return &network, c.found(OK, "valid, and selects %s", network.Manifest.Name)
}

func checkClients(cfg *config.Config) []Finding {
	const c = check("clients")
	machine, err := connect.ThisMachine()
	if err != nil {
		return []Finding{c.found(Problem, "%v", err).then("Set HOME to your home folder.")}
	}
	programs, err := connect.Locate(cfg.Directory)
	if err != nil {
		return []Finding{c.found(Problem, "%v", err).then("Keep the four programs in one folder.")}
	}
	var findings []Finding
	for _, client := range machine.Installed() {
		findings = append(findings, judgeClient(client.Status(programs)))
	}
	if findings == nil {
		return []Finding{c.found(Warning, "no known MCP client is installed").then("For any other client, add the output of `chainwhisper connect --print` to its settings.")}
	}
	return findings
}

func judgeClient(status connect.Status) Finding {
	c, subject := check("client:"+status.Client.ID), fmt.Sprintf("%s (%s)", status.Client.Name, status.Client.File)
	switch status.State {
	case connect.Connected:
		return c.found(OK, "%s is connected", subject)
	case connect.Outdated:
		return c.found(Problem, "%s has outdated entries", subject).then(status.Advice)
	case connect.Unreadable:
		return c.found(Warning, "%s has settings that cannot be read", status.Client.Name).then(status.Advice)
	}
	return c.found(Warning, "%s is not connected", subject).then(status.Advice)
}
