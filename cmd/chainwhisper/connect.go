package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"chainwhisper/runtime/config"
	"chainwhisper/setup/connect"
)

// connection is one run of the command.
type connection struct {
	yes, undo, print bool

	programs connect.Programs
	answers  *bufio.Scanner
}

func connectCommand() *cobra.Command {
	c := connection{answers: bufio.NewScanner(os.Stdin)}
	command := &cobra.Command{
		Use:   "connect [CLIENT]",
		Short: "Register both MCP servers with a client, or with every client that is found",
		Long: "Shows the change to the client's settings, asks, and makes it, keeping a backup.\n" +
			"Exits with 3 if a change was not agreed to. Clients: " + strings.Join(clientIDs(), ", ") + ".",
		Args: cobra.MaximumNArgs(1),
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return clientIDs(), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(command *cobra.Command, args []string) error { return c.run(command.Context(), args) },
	}
	command.Flags().BoolVarP(&c.yes, "yes", "y", false, "make the change without asking")
	command.Flags().BoolVar(&c.undo, "undo", false, "remove both servers instead")
	command.Flags().BoolVar(&c.print, "print", false, "only print the entries, to add by hand; CLIENT may then be any name")
	command.MarkFlagsMutuallyExclusive("print", "undo")
	return command
}

func clientIDs() (ids []string) {
	machine, err := connect.ThisMachine()
	if err != nil {
		return nil
	}
	for _, client := range machine.Clients() {
		ids = append(ids, client.ID)
	}
	return slices.Compact(ids)
}

func (c *connection) run(ctx context.Context, names []string) error {
	machine, err := connect.ThisMachine()
	if err != nil {
		return err
	}
	if !c.undo {
		if c.programs, err = locatePrograms(); err != nil {
			return err
		}
	}
	name, clients := "", machine.Installed()
	if len(names) > 0 {
		name = names[0]
		clients, err = machine.Find(name)
	}
	switch {
	case c.print && (len(names) == 0 || err != nil):
		fmt.Print(connect.Snippet(c.programs, name))
	case c.print:
		fmt.Print(clients[0].Snippet(c.programs))
	case err != nil:
		return err
	case len(clients) == 0:
		tell("No known MCP client was found, so nothing was changed. Name one, or use `chainwhisper connect --print`.")
		return errNo
	default:
		return c.changeAll(ctx, clients)
	}
	return nil
}

func locatePrograms() (connect.Programs, error) {
	cfg, err := config.Load()
	if err != nil {
		return connect.Programs{}, err
	}
	if url, _ := config.ReadSandbox(cfg.Directory); url != "" {
		tell("%s", labelled("these entries lead to a sandbox.", true))
	}
	return connect.Locate(cfg.Directory)
}

// changeAll goes on after a failure, so that one broken file does not hold up the other clients.
func (c *connection) changeAll(ctx context.Context, clients []connect.Client) (outcome error) {
	var failed []string
	for _, client := range clients {
		switch err := c.change(ctx, client); {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, errNo):
			outcome = errNo
		case err != nil:
			failed = append(failed, client.Name)
			c.explain(client, err)
		}
	}
	if failed != nil {
		return fmt.Errorf("could not change the settings of %s", strings.Join(failed, ", "))
	}
	return outcome
}

func (c *connection) explain(client connect.Client, err error) {
	tell("%s: %s.", client.Name, plainLines(err.Error()))
	if c.undo {
		tell("Remove the entries %s and %s by hand.", connect.PlannerServer, connect.SignerServer)
		return
	}
	tell("Mend the file and try again, or add this by hand:")
	fmt.Print(client.Snippet(c.programs))
}

func (c *connection) change(ctx context.Context, client connect.Client) error {
	plan := client.Disconnect
	if !c.undo {
		plan = func() (connect.Change, error) { return client.Connect(c.programs) }
	}
	change, err := plan()
	if err != nil {
		return err
	}
	fmt.Printf("%s\n%s\n", client.Name, plainLines(change.String()))
	if len(change.Steps) == 0 {
		return nil
	}
	if !c.yes && !c.agreed(ctx) {
		return errNo
	}
	backup, err := change.Apply()
	if err != nil {
		return err
	}
	if backup != "" {
		fmt.Println("The old file is kept as", plainLines(backup))
	}
	fmt.Println("Done.", client.Restart())
	return nil
}

func (c *connection) agreed(ctx context.Context) bool {
	if !hasTerminal() {
		tell("Nothing was changed: there is no terminal to ask in. Add --yes to make this change.")
		return false
	}
	fmt.Fprint(os.Stderr, "Make this change? [y/N] ")
	answered := make(chan bool, 1)
	go func() {
		answered <- c.answers.Scan() && slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(c.answers.Text())))
	}()
	select {
	case <-ctx.Done():
		return false
	case yes := <-answered:
		if !yes {
			tell("Nothing was changed.")
		}
		return yes
	}
}
