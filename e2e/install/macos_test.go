//go:build packages && linux

package install

import (
	"encoding/xml"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"chainwhisper/internal/testkit"
	"chainwhisper/runtime/version"
)

// standIn takes the place of Apple's tools. It logs its call, and creates the file that the real one would.
// So these tests check the order and arguments of our scripts, and nothing about how macOS takes them.
const standIn = `#!/bin/bash
echo "${0##*/} $*" >>"$CALLS"
[[ "${0##*/} $1" != "${FAILING:-}" ]] || exit 1
case ${0##*/} in lipo | hdiutil) touch "${!#}" ;; esac
`

type mac struct {
	t         *testing.T
	dist      string
	variables []string
}

var appleIdentity = []string{"RELEASE=1", "MACOS_IDENTITY=Developer ID", "APPLE_API_KEY_FILE=LICENSE", "APPLE_API_KEY_ID=id", "APPLE_API_ISSUER=issuer"}

// newMac lays out a bundle with stand-ins for Apple's tools.
func newMac(t *testing.T) mac {
	t.Helper()
	tools, folder := t.TempDir(), t.TempDir()
	for _, tool := range strings.Fields("lipo plutil sips iconutil codesign ditto xcrun spctl hdiutil") {
		write(t, filepath.Join(tools, tool), standIn)
	}
	m := mac{t, folder, []string{"DIST=" + folder, "CALLS=" + filepath.Join(folder, "calls"), "PATH=" + tools + ":" + os.Getenv("PATH")}}
	run(t, inCheckout(t, m.variables, "bash", "packaging/macos/bundle.sh", filepath.Join(folder, "stage", "macos")))
	return m
}

func (m mac) sign(variables ...string) *exec.Cmd {
	return inCheckout(m.t, append(variables, m.variables...), "bash", "packaging/sign.sh", "macos")
}

func TestMacBundleIsLaidOut(t *testing.T) {
	contents := filepath.Join(newMac(t).dist, "stage/macos/ChainWhisper.app/Contents")
	for _, name := range programs {
		only(t, contents, "MacOS/"+name)
	}
	wantText(t, read(t, contents, "Resources/THIRD-PARTY-NOTICES.txt"), "GNU LESSER GENERAL PUBLIC LICENSE")
	plist := read(t, contents, "Info.plist")
	testkit.Check(t, xml.Unmarshal([]byte(plist), new(struct{})))
	wantText(t, plist, "<key>LSUIElement</key><true/>", "<string>"+version.Number+"</string>", "<string>desktop.chainwhisper.app</string>")
}

func TestMacReleaseIsSignedInsideOutAndThenNotarised(t *testing.T) {
	m := newMac(t)
	run(t, m.sign(appleIdentity...))
	only(t, m.dist, "*.dmg")
	const hardened = `codesign --force --options runtime --sign Developer ID --timestamp .*`
	order := strings.Join([]string{
		hardened + "/chainwhisper", hardened + "/chainwhisper-mcp", hardened + "/chainwhisper-coti-signer", hardened + `\.app`,
		"codesign --verify .*", "ditto .*", `xcrun notarytool submit \S*zip --wait .*`, `xcrun stapler staple .*\.app`, "spctl --assess .*",
		"hdiutil create .*", `codesign .*\.dmg`, `xcrun notarytool submit \S*dmg --wait .*`, `xcrun stapler staple .*\.dmg`,
	}, "\n")
	if calls := read(t, m.dist, "calls"); !regexp.MustCompile(order).MatchString(calls) {
		t.Errorf("the calls were:\n%s", calls)
	}
}

func TestMacImageComesOutOnlyNotarisedOrCalledThrowaway(t *testing.T) {
	m := newMac(t)
	wantText(t, refused(t, m.sign("RELEASE=1")), "MACOS_IDENTITY")
	refused(t, m.sign(append(appleIdentity, "FAILING=xcrun stapler")...))
	if exists(filepath.Join(m.dist, "chainwhisper-"+version.Number+"-macos-universal.dmg")) {
		t.Error("an image came out of a failed release")
	}
	wantText(t, run(t, m.sign()), "THROWAWAY", "not notarised", "macos-universal.dmg")
}
