package panel

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/dialog"

	"chainwhisper/signer/owner"
)

// maxKeyFile leaves room for a backup with a long history.
const maxKeyFile = 512 << 20

// readKeyFile reads the file at a path as people type or paste one.
func readKeyFile(path string) ([]byte, error) {
	path = strings.Trim(strings.TrimSpace(path), `"'`)
	if path == "" {
		return nil, errors.New("choose a file first")
	}
	if rest, ok := strings.CutPrefix(filepath.ToSlash(path), "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, err
		}
		path = filepath.Join(home, rest)
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, errors.New("there is no file at that path")
	case err != nil:
		return nil, fmt.Errorf("the file cannot be read: %w", errors.Unwrap(err))
	case !info.Mode().IsRegular():
		return nil, errors.New("that is a folder or a device, not a file")
	case info.Size() == 0:
		return nil, errors.New("that file is empty")
	case info.Size() > maxKeyFile:
		return nil, errors.New("that file is too large to be a key or a backup")
	}
	return os.ReadFile(path)
}

// shortPath writes a path as plain text, with ~ for the home folder.
func shortPath(path string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, home+string(filepath.Separator)) {
		path = "~" + path[len(home):]
	}
	return owner.Plain(path, 300)
}

func (p *Panel) chooseFile(chosen func(path string)) {
	p.showFileDialog(dialog.NewFileOpen(func(file fyne.URIReadCloser, err error) {
		if file != nil && err == nil {
			chosen(file.URI().Path())
			err = file.Close()
		}
		p.Alert(err)
	}, p.window))
}

func (p *Panel) showFileDialog(d *dialog.FileDialog) {
	d.SetView(dialog.ListView)
	d.Show()
	d.Resize(p.window.Canvas().Size().SubtractWidthHeight(80, 60))
}

// export returns a job that makes a file's content, and what to call after it to ask where
// it goes. The content comes first because choosing a file empties it.
func (p *Panel) export(name string, write func(context.Context, owner.Controls, io.Writer) error, saved func()) (job, func()) {
	var content []byte
	prepare := func(ctx context.Context, c owner.Controls) error {
		var buffer bytes.Buffer
		err := write(ctx, c, &buffer)
		content = buffer.Bytes()
		return err
	}
	return prepare, func() {
		d := dialog.NewFileSave(p.saver(content, saved), p.window)
		content = nil
		d.SetFileName(name)
		p.showFileDialog(d)
	}
}

func (p *Panel) saver(content []byte, saved func()) func(fyne.URIWriteCloser, error) {
	return func(file fyne.URIWriteCloser, err error) {
		if file == nil || err != nil {
			p.Alert(err)
			return
		}
		path := file.URI().Path()
		p.run(func(context.Context, owner.Controls) error {
			// A memory stick may have no permissions to set, and must still take a backup.
			_ = os.Chmod(path, 0o600)
			_, err := file.Write(content)
			return errors.Join(err, file.Close())
		}, func(err error) {
			if err != nil {
				p.Alert(fmt.Errorf("the file was not saved: %w", err))
				return
			}
			saved()
			p.confirm("Saved to " + shortPath(path))
		})
	}
}

func datedName(what, extension string) string {
	return "chainwhisper-" + what + "-" + time.Now().Format(time.DateOnly) + "." + extension
}
