package doctor

import (
	"context"
	"errors"
	"time"

	"chainwhisper/runtime/config"
	"chainwhisper/runtime/version"
	"chainwhisper/setup/display"
	"chainwhisper/signer/api"
	"chainwhisper/signer/wallet"
)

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
	overview, presence := api.NewClient(network.Config.Directory).Look(ctx)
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
