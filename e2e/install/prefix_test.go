//go:build packages && linux

package install

import (
	"debug/buildinfo"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"chainwhisper/internal/testkit"
	"chainwhisper/runtime/version"
)

func dpkg(arguments ...string) *exec.Cmd {
	if os.Geteuid() == 0 {
		return exec.Command("dpkg", arguments...)
	}
	return exec.Command("sudo", append([]string{"-n", "dpkg"}, arguments...)...)
}

func TestDebInstallsAndDoesTheJob(t *testing.T) {
	if exists("/usr/bin/chainwhisper") {
		t.Fatal("ChainWhisper Desktop is installed on this machine, and this test would remove it")
	}
	deb := packaged(t, "*.deb")
	run(t, trusting(t, packaged(t, "signing-key.asc")).verifyDeb(deb))
	install := func(string) { run(t, dpkg("--install", deb)) }
	remove := func(string) { run(t, dpkg("--purge", "chainwhisper")) }
	t.Cleanup(func() { remove("") })
	install("")
	installation{"/usr", install, remove}.doesTheJob(t)
}

// Only a script could reach into a home folder, and it would not know of a test's.
func TestPackagesHaveNoScripts(t *testing.T) {
	members := run(t, exec.Command("bash", "-o", "pipefail", "-c", `ar p "$0" control.tar.gz | tar -tz`, packaged(t, "*.deb")))
	wantText(t, members, "control")
	if regexp.MustCompile(`(pre|post)(inst|rm)`).MatchString(members) {
		t.Errorf("the .deb has a script:\n%s", members)
	}
	scripts := run(t, exec.Command("rpm", "--dbpath", t.TempDir(), "--nosignature", "-qp", "--scripts", packaged(t, "*.rpm")))
	if strings.Contains(scripts, "scriptlet") {
		t.Errorf("the .rpm has a script:\n%s", scripts)
	}
}

// goFolders keeps Go's settings and caches in place for a command that has another HOME.
func goFolders(t *testing.T) []string {
	t.Helper()
	settings, err := os.UserConfigDir()
	testkit.Check(t, err)
	variables := []string{"XDG_CONFIG_HOME=" + settings}
	for _, name := range []string{"GOPATH", "GOCACHE"} {
		variables = append(variables, name+"="+strings.TrimSpace(run(t, exec.Command("go", "env", name))))
	}
	return variables
}

// The clone holds what is committed, and nothing else.
func TestCloneInstallsAndDoesTheJob(t *testing.T) {
	root, err := testkit.Root()
	testkit.Check(t, err)
	clone, prefix := filepath.Join(t.TempDir(), "clone"), filepath.Join(t.TempDir(), "my programs")
	run(t, exec.Command("git", "clone", "--quiet", "file://"+root, clone))
	neighbour := write(t, filepath.Join(prefix, "bin", "another-program"), "")
	target := func(name string) func(string) {
		return func(home string) {
			run(t, inCheckout(t, append(goFolders(t), "HOME="+home), "make", "-C", clone, name, "PREFIX="+prefix))
		}
	}
	target("install")(os.Getenv("HOME"))
	wantText(t, read(t, prefix, "share/applications/desktop.chainwhisper.app.desktop"), `Exec="`+prefix+`/bin/chainwhisper-app"`)
	installation{prefix, target("install"), target("uninstall")}.doesTheJob(t)
	if left := fingerprints(t, prefix); len(left) != 1 || !exists(neighbour) {
		t.Errorf("uninstalling should leave only %s, and left %v", neighbour, left)
	}
}

func TestArchiveHoldsTheProgramsAndTheirNotices(t *testing.T) {
	prefix := t.TempDir()
	run(t, exec.Command("tar", "-xzf", packaged(t, "*-linux-*.tar.gz"), "-C", prefix, "--strip-components", "1"))
	checkSharedFiles(t, prefix)
	for _, name := range programs {
		program := filepath.Join(prefix, "bin", name)
		wantText(t, run(t, testkit.NewHome(t).System(program, "--version")), version.Number)
		checkNotices(t, program, filepath.Join(prefix, "share/doc/chainwhisper"))
	}
}

// checkNotices holds the notices against the list of modules that the linker put in the program.
func checkNotices(t *testing.T, program, folder string) {
	t.Helper()
	wantText(t, read(t, folder, "LICENSE.txt"), "MIT License")
	notices := read(t, folder, "THIRD-PARTY-NOTICES.txt")
	wantText(t, notices, "GNU LESSER GENERAL PUBLIC LICENSE", "BIP-39", "SIL OPEN FONT LICENSE", "EmojiOne", "The Go Authors")
	info, err := buildinfo.ReadFile(program)
	testkit.Check(t, err)
	for _, module := range info.Deps {
		wantText(t, notices, "======== "+module.Path+" "+module.Version)
	}
}

func TestPackagesDeclareWhatTheProgramsLoad(t *testing.T) {
	debian := run(t, exec.Command("dpkg-deb", "--field", packaged(t, "*.deb"), "Depends"))
	fedora := run(t, exec.Command("rpm", "--dbpath", t.TempDir(), "--nosignature", "-qp", "--requires", "--list", packaged(t, "*.rpm")))
	wantText(t, debian, "libc6 (>= 2.")
	for _, name := range programs {
		wantText(t, fedora, "/usr/bin/"+name+"\n")
		program, err := elf.Open(packaged(t, "stage/linux/bin/"+name))
		testkit.Check(t, err)
		libraries, err := program.ImportedLibraries()
		testkit.Check(t, err)
		testkit.Check(t, program.Close())
		if isApp := name == "chainwhisper-app"; isApp != (len(libraries) > 0) {
			t.Errorf("only the app should load libraries, and %s loads %q", name, libraries)
		}
		for _, library := range libraries {
			owner, _, _ := strings.Cut(run(t, exec.Command("dpkg-query", "--search", "*-linux-gnu/"+library)), ":")
			wantText(t, debian, owner)
			if owner != "libc6" {
				wantText(t, fedora, library)
			}
		}
	}
}
