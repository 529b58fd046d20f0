package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"chainwhisper/runtime/config"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/receipt"
)

type verifyFlags struct{ rpc, wallet string }

func verifyCommand() *cobra.Command {
	var f verifyFlags
	command := &cobra.Command{
		Use:   "verify FILE",
		Short: "Check a receipt or an exported audit log",
		Long:  "Prints VERIFIED, or MISMATCH with the field and exits with 3. It stays offline unless --rpc names a node.",
		Args:  cobra.ExactArgs(1),
	}
	command.Flags().StringVar(&f.rpc, "rpc", "", "also check each transaction on the node at this `URL`")
	command.Flags().StringVar(&f.wallet, "wallet", "", "accept only receipts of this `address`")
	return reporting(command, func(ctx context.Context, args []string) (fmt.Stringer, bool, error) {
		options, err := f.options(command.Flags().Changed)
		if err != nil {
			return nil, false, err
		}
		verdict, err := verifyFile(ctx, args[0], options)
		return verdict, verdict.OK(), err
	})
}

// options refuses a flag that is given empty, as by an unset variable, rather than check less.
func (f verifyFlags) options(given func(flag string) bool) (options receipt.Options, err error) {
	if given("wallet") {
		wallet, err := manifest.ParseAddress("--wallet", f.wallet)
		if err != nil {
			return options, err
		}
		options.Wallet = &wallet
	}
	if given("rpc") {
		if config.CheckRPCURL(f.rpc) != nil {
			return options, errors.New("--rpc must be an https:// address, or an http:// address on this machine")
		}
		options.Node, err = node.Dial(f.rpc)
	}
	return options, err
}

func verifyFile(ctx context.Context, path string, options receipt.Options) (receipt.Verdict, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return receipt.Verdict{}, fmt.Errorf("%s is a folder; name a receipt or an export", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return receipt.Verdict{}, err
	}
	// Closing the file also ends a read that waits on a pipe.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = file.Close() })
	return receipt.Verify(ctx, file, options)
}
