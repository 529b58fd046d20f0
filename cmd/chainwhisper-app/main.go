// Command chainwhisper-app is the tray app: it holds the wallet, runs the signer and shows
// the owner's windows.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime/debug"

	"fyne.io/fyne/v2"
	fyneapp "fyne.io/fyne/v2/app"
	"fyne.io/fyne/v2/theme"
	"golang.org/x/term"

	"chainwhisper/app"
	_ "chainwhisper/app/fynecache"
	"chainwhisper/app/host"
	"chainwhisper/app/login"
	"chainwhisper/app/panel"
	"chainwhisper/app/tray"
	"chainwhisper/app/ui"
	"chainwhisper/icons"
	"chainwhisper/runtime/version"
	"chainwhisper/setup/connect"
	"chainwhisper/setup/display"
)

func main() {
	background := flag.Bool("background", false, "stay in the tray until the owner is needed")
	paper := flag.Bool("paper", false, "start in paper trading")
	showVersion := flag.Bool("version", false, "print the version and exit")
	flag.Parse()
	if *showVersion {
		fmt.Println("chainwhisper-app", version.Number)
		return
	}
	if err := run(*background, *paper); err != nil {
		fmt.Fprintln(os.Stderr, "chainwhisper-app:", err)
		os.Exit(1)
	}
}

func run(background, paper bool) error {
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; see --help", flag.Arg(0))
	}
	if err := display.Check(); err != nil {
		return fmt.Errorf("%w. Start the app from your desktop; under Wayland it needs XWayland", err)
	}
	// The app runs all day with a small heap, so memory matters more than collector time.
	debug.SetGCPercent(35)
	// An agent can ask for the panel before there is one; the wish waits here.
	wanted := make(chan struct{}, 1)
	notice := app.Notifier()
	signer, err := host.Start(host.Options{Notify: notice, Show: func() {
		select {
		case wanted <- struct{}{}:
		default:
		}
	}})
	if errors.Is(err, host.ErrAlreadyRunning) {
		fmt.Fprintln(os.Stderr, "chainwhisper-app is already running, and has been asked to show its window.")
		return nil
	}
	if err == nil {
		defer signer.Close()
		if paper {
			err = signer.SetPaper(context.Background(), true)
		}
	}
	desktop := newDesktop()
	if err != nil {
		// An app started from an icon has no terminal to fail in.
		if !background && !term.IsTerminal(int(os.Stderr.Fd())) {
			log.Print(err)
			_ = loop(desktop, func() { panel.Failure(desktop, err).Show() })
		}
		return err
	}

	icon := tray.New()
	desktop.Lifecycle().SetOnStopped(icon.End)
	var running *app.App
	err = loop(desktop, func() {
		running = app.Start(desktop, app.Options{
			Host: signer, ShowMenu: icon.Show, Notify: notice, Machine: machine(signer), Background: background,
			Rest: func() { go giveMemoryBack() },
		})
		icon.Start()
		go tray.WatchHost(func(present bool) { ui.Post(func() { running.SetTrayHost(present) }) })
		go func() {
			for range wanted {
				ui.Post(running.Show)
			}
		}()
	})
	if running != nil {
		running.Close()
	}
	return err
}

func giveMemoryBack() {
	debug.FreeOSMemory()
	trimC()
}

// loop runs the UI thread until the app quits. GLFW panics if the display refuses it.
func loop(desktop fyne.App, start func()) (err error) {
	started := false
	desktop.Lifecycle().SetOnStarted(func() {
		started = true
		start()
	})
	defer func() {
		if !started && recover() != nil {
			err = errors.New("the display cannot be opened. Start the app from your desktop")
		}
	}()
	desktop.Run()
	ui.End()
	return nil
}

func newDesktop() fyne.App {
	const id = "desktop.chainwhisper.app"
	fyneapp.SetMetadata(fyne.AppMetadata{ID: id, Name: "ChainWhisper", Version: version.Number, Release: true})
	// Fyne parses its emoji font again for each text style, at 7 MB each, and no window uses it.
	if emoji, ok := theme.DefaultEmojiFont().(*fyne.StaticResource); ok {
		emoji.StaticContent = theme.DefaultSymbolFont().Content()
	}
	desktop := fyneapp.NewWithID(id)
	desktop.SetIcon(fyne.NewStaticResource("chainwhisper.png", icons.App))
	desktop.Settings().SetTheme(ui.Theme(ui.SavedAppearance()))
	return desktop
}

func machine(signer *host.Host) panel.Machine {
	return panel.Machine{
		NewKey:          host.NewKey,
		StartsAtLogin:   login.Enabled,
		SetStartAtLogin: login.Set,
		Clients: func() ([]connect.Client, connect.Programs, error) {
			this, err := connect.ThisMachine()
			if err != nil {
				return nil, connect.Programs{}, err
			}
			programs, err := connect.Locate(signer.Directory())
			return this.Installed(), programs, err
		},
	}
}
