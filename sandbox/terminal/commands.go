package terminal

import (
	"context"
	"errors"
	"os"
	"strings"

	"chainwhisper/runtime/order"
)

// Commands describes what can be typed in place of the tray's menu.
const Commands = "pause, resume, stop, clear-stop, cancel-all, revoke POLICY, cut-off AGENT, share HANDLE, accept LINK, export FILE"

// command starts the owner's command on a line, and reports whether it is one. It runs in
// the background, since it may itself ask for an answer.
func (o *Owner) command(ctx context.Context, line string) bool {
	name, argument, _ := strings.Cut(line, " ")
	argument = strings.TrimSpace(argument)
	c, result := o.Controls, "done"
	run, known := map[string]func() error{
		"pause":      c.Pause,
		"stop":       c.Stop,
		"resume":     func() error { return c.Resume(ctx) },
		"clear-stop": func() error { return c.ClearStop(ctx) },
		"cancel-all": func() error { return c.PauseAndCancel(ctx) },
		"revoke":     func() error { return c.Revoke(argument) },
		"cut-off":    func() error { return c.CutOff(argument) },
		"export":     func() error { return o.export(argument) },
		"share": func() error {
			id, err := order.ParseHandle("the order", argument)
			if err == nil {
				result, err = c.ShareLink(ctx, id)
			}
			return err
		},
		"accept": func() error {
			id, err := c.AcceptLink(ctx, argument)
			result = id.String()
			return err
		},
	}[name]
	if known {
		go func() {
			if err := run(); err != nil {
				result = "failed: " + err.Error()
			}
			o.printf("%s: %s\n", name, result)
		}()
	}
	return known
}

// export writes the audit log to a new private file, and leaves none if it fails.
func (o *Owner) export(path string) error {
	if path = strings.Trim(path, `"'`); path == "" {
		return errors.New("name a new file, as in: export receipts.json")
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(o.Controls.ExportReceipts(file), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
