//go:build packages && linux

package install

import (
	"bytes"
	"debug/pe"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"chainwhisper/internal/testkit"
	"chainwhisper/runtime/config"
	"chainwhisper/runtime/version"
	"chainwhisper/sandbox/agent"
)

const (
	environmentKey = `HKCU\Environment`
	uninstallKey   = `HKCU\Software\Microsoft\Windows\CurrentVersion\Uninstall\ChainWhisper`
)

// windows is a new Wine prefix on a desktop of its own.
type windows struct {
	*testkit.Desktop
	t *testing.T
	// profile is the user's folder, and programs is where the installer puts ours.
	profile, programs string
}

func newWindows(t *testing.T) windows {
	t.Helper()
	home := testkit.NewHome(t)
	prefix := filepath.Join(home.Folder, "wine")
	home.Env = append(home.Env, "WINEPREFIX="+prefix, "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml,winemenubuilder.exe=", "USER=owner")
	w := windows{Desktop: home.Desktop(t), t: t}
	// A server that outlives its first program would otherwise keep that program's output open.
	testkit.Check(t, os.Mkdir(prefix, 0o700))
	testkit.Start(t, home.System("wineserver", "--foreground", "--persistent"))
	t.Cleanup(func() { run(t, home.System("wineserver", "--kill")) })
	testkit.Check(t, home.System("wine", "wineboot", "--init").Run())
	run(t, inCheckout(t, nil, "x86_64-w64-mingw32-gcc", "-shared", "e2e/install/testdata/bcryptprimitives.c", "-ladvapi32",
		"-o", filepath.Join(prefix, "drive_c/windows/system32/bcryptprimitives.dll")))
	w.profile = filepath.Join(prefix, "drive_c/users/owner")
	w.programs = filepath.Join(w.profile, "AppData/Local/Programs/ChainWhisper")
	return w
}

func (w windows) run(arguments ...string) string {
	w.t.Helper()
	return w.Tool("wine", arguments...)
}

func (w windows) has(key string, value ...string) bool {
	return w.System("wine", append([]string{"reg", "query", key}, value...)...).Run() == nil
}

func (w windows) path() string {
	w.t.Helper()
	_, value, _ := strings.Cut(w.run("reg", "query", environmentKey, "/v", "Path"), "REG_EXPAND_SZ")
	return strings.TrimSpace(value)
}

func (w windows) program(name string) string { return filepath.Join(w.programs, name+".exe") }

// uninstall waits for the folder to go, since the uninstaller hands over to a copy of itself.
func (w windows) uninstall() {
	w.t.Helper()
	w.run(w.program("uninstall"), "/S")
	testkit.Eventually(w.t, "the programs' folder to go", func() bool { return !exists(w.programs) })
}

// plansASwap runs the sandbox and the planner. Executing the plan would take the named pipe, which Wine 8 cannot serve.
func (w windows) plansASwap() {
	w.t.Helper()
	const state = `C:\users\owner\sandbox`
	sandbox := testkit.Start(w.t, w.System("wine", w.program("chainwhisper"), "sandbox", "--state", state, "--orders", "10", "--owner", "decline"))
	defer sandbox.Kill()
	testkit.Eventually(w.t, "the sandbox", func() bool { return strings.Contains(sandbox.Stdout.String(), "rpcUrl") })
	planner := w.System("wine", w.program("chainwhisper-mcp"))
	planner.Env = append(slices.Clone(planner.Env), config.StateDirectoryVariable+"="+state)
	plan := call(w.t, planner, "prepare_swap", `{"sellAsset":"USDC","buyAsset":"COTI","amount":"5000"}`)
	wantText(w.t, plan.Text, `"status":"ready"`, "SIMULATED")
}

func (w windows) showsTheWelcome() {
	w.t.Helper()
	app := testkit.Start(w.t, w.System("wine", w.program("chainwhisper-app")))
	defer app.Kill()
	testkit.Eventually(w.t, "the welcome page", func() bool {
		return strings.Contains(w.Tool("sh", "-c", "export OMP_THREAD_LIMIT=1; import -window root -resize 200% ppm:- | tesseract - -"), "Create a wallet")
	})
	w.Screenshot("wine")
}

func TestWindowsInstallerUnderWine(t *testing.T) {
	installer := packaged(t, "*-setup.exe")
	w := newWindows(t)
	const folder = `C:\users\owner\AppData\Local\Programs\ChainWhisper`
	// Longer than an NSIS string, with a variable to keep unexpanded and a near miss of our own entry.
	oldPath := strings.Repeat(`%USERPROFILE%\tools;`, 100) + folder + " Old"
	w.run("reg", "add", environmentKey, "/v", "Path", "/t", "REG_EXPAND_SZ", "/d", oldPath, "/f")
	state := filepath.Dir(write(t, filepath.Join(w.profile, ".chainwhisper-agent", "signer.env"), "# The owner's settings.\n"))
	testkit.Check(t, os.Chmod(state, 0o700))

	w.run(installer, "/S")
	shortcut := only(t, w.profile, "AppData/Roaming/Microsoft/Windows/Start Menu/Programs/ChainWhisper.lnk")
	wantText(t, read(t, shortcut), "chainwhisper-app.exe")
	wantText(t, w.run("reg", "query", uninstallKey), version.Number, "uninstall.exe")
	checkAuthenticode(t, w.program("uninstall"), packaged(t, "THROWAWAY-certificate.pem"))
	for _, name := range programs {
		checkAuthenticode(t, w.program(name), packaged(t, "THROWAWAY-certificate.pem"))
		checkNotices(t, w.program(name), w.programs)
		checkHeaders(t, w.program(name))
		wantText(t, w.run(w.program(name), "--version"), version.Number)
	}

	// An MCP client keeps its servers running through an upgrade.
	planner, err := agent.Spawn(t.Context(), w.System("wine", w.program("chainwhisper-mcp")), "wine")
	testkit.Check(t, err)
	leavesAlone(t, state, func() { w.run(installer, "/S") })
	reply, err := planner.Call(t.Context(), "order_types", "{}")
	if err != nil || reply.IsError {
		t.Errorf("the planner answered %s (%v)", reply.Text, err)
	}
	testkit.Check(t, planner.Close())
	if path := w.path(); path != oldPath+";"+folder {
		t.Errorf("after installing twice, PATH is %s", path)
	}

	wantText(t, call(t, w.System("wine", w.program("chainwhisper-coti-signer")), "pause_autonomy", "{}").Text, `"globalPaused":true`)
	w.plansASwap()
	w.showsTheWelcome()

	w.run("reg", "add", environmentKey, "/v", "Path", "/t", "REG_EXPAND_SZ", "/d", w.path()+`;C:\later`, "/f")
	leavesAlone(t, state, w.uninstall)
	if path := w.path(); path != oldPath+`;C:\later` {
		t.Errorf("after uninstalling, PATH is %s", path)
	}
	if exists(shortcut) || w.has(uninstallKey) {
		t.Error("the Start menu or the list of programs still has its entry")
	}

	w.run("reg", "delete", environmentKey, "/v", "Path", "/f")
	w.run(installer, "/S")
	if path := w.path(); path != folder {
		t.Errorf("with no PATH before, it is %s", path)
	}
	w.uninstall()
	if w.has(environmentKey, "/v", "Path") {
		t.Errorf("with no PATH before, %q is left", w.path())
	}
}

// checkHeaders requires version information, and that the app alone opens no console window.
func checkHeaders(t *testing.T, program string) {
	t.Helper()
	file, err := pe.NewFile(strings.NewReader(read(t, program)))
	testkit.Check(t, err)
	windowed := file.OptionalHeader.(*pe.OptionalHeader64).Subsystem == pe.IMAGE_SUBSYSTEM_WINDOWS_GUI
	if windowed != (filepath.Base(program) == "chainwhisper-app.exe") {
		t.Errorf("%s: windowed is %v", program, windowed)
	}
	resources, err := file.Section(".rsrc").Data()
	testkit.Check(t, err)
	for _, text := range []string{"VS_VERSION_INFO", version.Number, filepath.Base(program)} {
		wide, err := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(text)))
		testkit.Check(t, err)
		if !bytes.Contains(resources, wide) {
			t.Errorf("the version information of %s lacks %s", program, text)
		}
	}
}
