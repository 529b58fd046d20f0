package doctor

import (
	"cmp"
	"fmt"
	"os"

	"chainwhisper/runtime/config"
	"chainwhisper/setup/connect"
)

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
func checkConfiguration() (*config.Network, []Finding) {
	const c = check("configuration")
	var network config.Network
	cfg, err := config.Load()
	if err == nil {
		network, err = cfg.Network()
	}
	if err != nil {
		return nil, []Finding{c.found(Problem, "%v", err).then("Correct it and run doctor again: the other checks depend on it.")}
	}
	switch key, err := cfg.FindKey(); {
	case err != nil:
		return &network, []Finding{c.found(Problem, "%v", err).then("Correct that key, or remove it if the app already holds the wallet.")}
	case key != nil:
		return &network, []Finding{c.found(Warning, "a wallet key is in plain text in %s, where an agent can read it", cmp.Or(key.File, "the environment")).
			then("Import it in the app, and then remove it from there.")}
	}
	return &network, []Finding{c.found(OK, "valid, and selects %s", network.Manifest.Name)}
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
