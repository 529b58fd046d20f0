package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"golang.org/x/text/encoding/unicode"
)

const (
	hexKey = "4c0883a69102937d6231471b5dbb6204fe5129617082792ae468d01a3f362318"
	pinned = "0x00000000000000000000000000000000000000ab"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// home gives the test an empty home and environment, and returns the state directory.
func home(t *testing.T) string {
	for name := range environment().values {
		t.Setenv(name, "")
		check(t, os.Unsetenv(name))
	}
	folder := t.TempDir()
	t.Setenv("HOME", folder)
	t.Setenv("USERPROFILE", folder) // Windows' name for it.
	directory, err := DefaultDirectory()
	check(t, errors.Join(err, MakeDirectory(directory)))
	return directory
}

func save(t *testing.T, directory, name, text string) string {
	path := filepath.Join(directory, name)
	check(t, os.WriteFile(path, []byte(text), 0o644))
	if strings.HasSuffix(name, "legacy.json") {
		t.Setenv(legacyFileVariable, path)
	}
	return path
}

func load(t *testing.T) *Config {
	t.Helper()
	c, err := Load()
	check(t, err)
	return c
}

func TestPrecedence(t *testing.T) {
	directory := home(t)
	if c := load(t); *c != (Config{Directory: directory, ConfirmationTimeout: 5 * time.Minute, ExpirySkew: 5 * time.Second}) {
		t.Errorf("defaults = %+v", c)
	}
	save(t, directory, "legacy.json", `{"rpcUrl":"https://json.test","confirmationTimeoutMs":1,"operationExpirySkewMs":1.0,"expectedWallet":"`+pinned+`"}`)
	if c := load(t); c.RPCURL != "https://json.test" || *c.ExpectedWallet != common.HexToAddress(pinned) {
		t.Errorf("from the legacy file: %+v", c)
	}
	save(t, directory, "signer.env", rpcVariable+"=https://file.test\n"+timeoutVariable+"=2\n"+keyVariable+"="+hexKey+"\n"+signerDirectoryVariable+"=moved\n")
	t.Setenv(rpcVariable, "")
	c := load(t)
	if c.RPCURL != "" || c.ConfirmationTimeout != 2*time.Millisecond || c.ExpirySkew != time.Millisecond ||
		c.ExpectedWallet != nil || c.Directory != filepath.Join(directory, "moved") {
		t.Errorf("from all three: %+v", c)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := keyVariable + "=0x" + hexKey + "\n" + rpcVariable + "=https://a.test/?k=1#f\n"
	notepad, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
	check(t, err)
	for _, file := range [][2]string{
		{"signer.env", clean},
		{"signer.env", notepad},
		{"signer.env", "\ufeff# Zo\xeb's\r\n\r\nexport " + keyVariable + " = '" + strings.ToUpper(hexKey) + "' # key\r\n\t" + rpcVariable + `="https://a.test/?k=1#f"  `},
		{"signer.env", clean + signerPrefix + "VAULT_PASSPHRASE=it's \"not $read\n" + walletVariable + "= # none\n"},
		{"legacy.json", "\ufeff{ // mine\r\n\"privateKey\": \" " + hexKey + "\", \"aesKey\": 1, \"expectedWallet\": null,\r\n\"rpcUrl\": \"https://a.test/?k=1#f\",}"},
	} {
		path := save(t, home(t), file[0], file[1])
		c := load(t)
		found, err := c.FindKey()
		check(t, err)
		if c.RPCURL != "https://a.test/?k=1#f" || found.Reveal() != hexKey || found.File != path {
			t.Errorf("%q gave %+v", file[1], c)
		}
		if printed := fmt.Sprintf("%+v %#v", c, found); strings.Contains(strings.ToLower(printed), hexKey) {
			t.Error("the key is printed")
		}
		if picked, err := KeyInText([]byte(file[1])); err != nil || picked.Reveal() != hexKey {
			t.Errorf("%q as picked bytes: %v", file[1], err)
		}
		check(t, found.Remove())
		after := load(t)
		text, err := ReadText(path, maxSmallFile)
		if again, _ := after.FindKey(); err != nil || again != nil || after.RPCURL != c.RPCURL || strings.Contains(strings.ToLower(text), hexKey) {
			t.Errorf("after removal: %q", text)
		}
	}
}

func TestValuesAreNeverMisread(t *testing.T) {
	for written, want := range map[string]string{
		`C:\Users\Zoë Lee\new`: `C:\Users\Zoë Lee\new`, `"C:\\Users\\new"`: `C:\Users\new`, `'/a/$B'`: "/a/$B", `$HOME/a # b`: "~/a",
		`"C:\Users\Lee"`: "", `"C:\new"`: "", `/a/$USER/b`: "", `/a/${USER}`: "", `$DIR`: "", `"/a`: "", `“/a”`: "",
	} {
		if got, err := parseEnvValue(written); got != want || (err != nil) != (want == "") {
			t.Errorf("%s gave %q, %v", written, got, err)
		}
	}
}

func TestFaultsNameTheCauseAndNoValue(t *testing.T) {
	for _, c := range []struct {
		file, text string
		want       Diagnostic
		says       string
	}{
		{"signer.env", "\n" + hexKey, InvalidEnvFile, "line 2"},
		{"signer.env", hexKey + "=1", InvalidEnvFile, "spelling"},
		{"signer.env", keyVariable + `="` + hexKey, InvalidEnvFile, "quotes"},
		{"signer.env", keyVariable + "=1\n" + keyVariable + "=" + hexKey, InvalidEnvFile, "second"},
		{"signer.env", keyVariable + "=" + hexKey + "0", InvalidPrivateKey, "64 hex"},
		{"signer.env", rpcVariable + "=http://a.test/" + hexKey, InvalidRPCURL, "https://"},
		{"signer.env", timeoutVariable + "=0", Invalid, "milliseconds"},
		{"signer.env", walletVariable + "=0x" + hexKey, Invalid, "40 hex"},
		{"legacy.json", "{\n\"privateKey\": 0x" + hexKey + "}", InvalidLegacyConfig, "line 2"},
		{"legacy.json", `{"` + hexKey + `":1}`, InvalidLegacyConfig, "unknown key"},
	} {
		save(t, home(t), c.file, c.text)
		loaded, err := Load()
		if err == nil {
			_, err = loaded.FindKey()
		}
		if DiagnosticOf(err) != c.want || !strings.Contains(fmt.Sprint(err), c.says) || strings.Contains(fmt.Sprint(err), hexKey[:12]) {
			t.Errorf("%q gave %v", c.text, err)
		}
	}
}

func TestKeylessLoadScrubs(t *testing.T) {
	home(t)
	moved := filepath.Join(t.TempDir(), "state")
	t.Setenv(keyVariable, hexKey)
	t.Setenv(signerDirectoryVariable, moved)
	c, err := LoadKeyless()
	check(t, err)
	if found, _ := c.FindKey(); found != nil || c.Directory != moved || len(environment().values) != 0 {
		t.Errorf("%+v, with %d variables left", c, len(environment().values))
	}
}

func TestSharedAndLinkedPathsAreRefused(t *testing.T) {
	directory := home(t)
	link := filepath.Join(t.TempDir(), "link")
	check(t, os.Symlink(directory, link))
	if err := MakeDirectory(filepath.Join(link, "below")); DiagnosticOf(err) != InvalidStatePath {
		t.Errorf("through a link: %v", err)
	}
	if runtime.GOOS == "windows" {
		return // It has no mode bits.
	}
	outside := t.TempDir()
	check(t, os.Chmod(outside, 0o755))
	t.Setenv(envFileVariable, save(t, outside, "signer.env", keyVariable+"="+hexKey))
	if _, err := Load(); DiagnosticOf(err) != InvalidEnvFile {
		t.Errorf("a key that others can read: %v", err)
	}
	if err := MakeDirectory(outside); DiagnosticOf(err) != InvalidStatePath {
		t.Errorf("an open directory: %v", err)
	}
}

func TestCreateFileNeverReplaces(t *testing.T) {
	path := filepath.Join(home(t), "file")
	check(t, CreateFile(path, []byte("first")))
	err := CreateFile(path, []byte("second"))
	data, _ := ReadFile(path)
	if entries, _ := os.ReadDir(filepath.Dir(path)); !errors.Is(err, fs.ErrExist) || string(data) != "first" || len(entries) != 1 {
		t.Errorf("%v, %q, %v", err, data, entries)
	}
}

func TestNetworkFollowsTheDirectory(t *testing.T) {
	c := At(home(t))
	expect := func(simulated bool, directory, rpc, carbon string) {
		t.Helper()
		n, err := c.Network()
		check(t, err)
		if n.Manifest.Simulated != simulated || n.Directory != directory || n.RPCURL != rpc || n.CarbonURL != carbon {
			t.Errorf("network = %+v", n)
		}
	}
	check(t, WriteProfile(c.Directory, Profile{RPCURL: "https://approved.test", FeedsOff: true}))
	expect(false, c.Directory, "https://approved.test", "")
	c.RPCURL = "https://variable.test"
	check(t, c.SetPaper(true))
	if _, err := c.Network(); err == nil {
		t.Error("paper trading without a sandbox must not fall back to mainnet")
	}
	check(t, WriteSandbox(c.PaperDirectory(), "http://127.0.0.1:1/"))
	expect(true, c.PaperDirectory(), "http://127.0.0.1:1", "http://127.0.0.1:1/carbon")
	check(t, c.SetPaper(false))
	expect(false, c.Directory, "https://variable.test", "")
	for _, text := range []string{`{"version":1,"rpcUrl":"https://far.test"}`, `{"version":2,"rpcUrl":"http://127.0.0.1:1"}`, ``} {
		save(t, c.Directory, SandboxFile, text)
		if _, err := c.Network(); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func FuzzSettings(f *testing.F) {
	f.Add("export " + keyVariable + "='a' # b\r\n" + rpcVariable + `="\\$c"`)
	f.Add(`{"privateKey":"a", /* b */ "rpcUrl":null,"privateKey":"a"}`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, kind := range []format{envFormat, legacyFormat} {
			if _, err := kind.parse(text); err != nil {
				continue
			}
			rest, err := kind.withoutKey(text)
			check(t, err)
			if values, err := kind.parse(rest); err != nil || values[keyVariable] != "" {
				t.Errorf("%q is left: %v", rest, err)
			}
		}
	})
}
