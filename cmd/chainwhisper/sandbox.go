package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"chainwhisper/runtime/config"
	"chainwhisper/runtime/manifest"
	"chainwhisper/sandbox"
	"chainwhisper/sandbox/terminal"
)

const maxSeededOrders = 200_000

type sandboxFlags struct {
	state, listen, owner, join string
	orders                     int
	live                       bool
}

func sandboxCommand() *cobra.Command {
	var f sandboxFlags
	command := &cobra.Command{
		Use:   "sandbox --state DIR",
		Short: "Run a simulated chain and a signer with a funded wallet, without a desktop",
		Long: "Runs until interrupted. When ready it prints one line of JSON: rpcUrl, wallet, stateDirectory.\n" +
			"The other programs reach it with " + config.StateDirectoryVariable + "=DIR.\n" +
			"The owner's commands can be typed while it runs: " + terminal.Commands + ".",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			options := sandbox.Options{Listen: f.listen, Live: f.live}
			if command.Flags().Changed("orders") {
				options.Orders = &f.orders
			}
			return runSandbox(command.Context(), f, options)
		},
	}
	flags := command.Flags()
	flags.StringVar(&f.state, "state", "", "the state `directory`: new, empty or a sandbox's own")
	flags.StringVar(&f.listen, "listen", "127.0.0.1:0", "the loopback `address` of the chain and its price feeds")
	flags.IntVar(&f.orders, "orders", 0, "seed exactly `N` COTI/USDC.e orders instead of the small market")
	flags.StringVar(&f.owner, "owner", string(terminal.Ask), "how requests are answered: ask, approve or decline")
	flags.StringVar(&f.join, "join", "", "add a trader to the sandbox at this `URL` instead of starting a chain")
	flags.BoolVar(&f.live, "live", false, "let prices move and scripted makers and takers trade")
	command.MarkFlagsMutuallyExclusive("join", "listen")
	command.MarkFlagsMutuallyExclusive("join", "orders", "live")
	return command
}

func (f sandboxFlags) check() error {
	switch {
	case f.state == "":
		return errors.New("--state DIR is required")
	case !slices.Contains([]terminal.Mode{terminal.Ask, terminal.Approve, terminal.Decline}, terminal.Mode(f.owner)):
		return errors.New("--owner must be ask, approve or decline")
	case f.orders < 0 || f.orders > maxSeededOrders:
		return fmt.Errorf("--orders must be from 0 to %d", maxSeededOrders)
	}
	return sandbox.CheckDirectory(f.state)
}

func runSandbox(ctx context.Context, f sandboxFlags, options sandbox.Options) (err error) {
	if err := f.check(); err != nil {
		return err
	}
	url := strings.TrimSuffix(f.join, "/")
	if url == "" {
		chain, err := sandbox.NewChain(options)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, chain.Close()) }()
		url = chain.URL
	}
	signer, err := sandbox.Serve(ctx, f.state, url)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, signer.Close()) }()
	ready := struct {
		RPCURL         string `json:"rpcUrl"`
		Wallet         string `json:"wallet"`
		StateDirectory string `json:"stateDirectory"`
	}{url, manifest.Hex(signer.State().Wallet), signer.Network().Directory}
	if err := json.NewEncoder(os.Stdout).Encode(ready); err != nil {
		return err
	}
	owner := terminal.Owner{Controls: signer, Mode: terminal.Mode(f.owner), Out: os.Stderr}
	// A background job that reads its terminal is suspended, so only asking does.
	if owner.Mode == terminal.Ask || !hasTerminal() {
		owner.In = os.Stdin
	}
	return owner.Run(ctx)
}
