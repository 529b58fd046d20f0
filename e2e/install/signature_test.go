//go:build packages && linux

package install

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"chainwhisper/internal/testkit"
)

// verifier is a user who has imported a public key. Its commands are those of docs/install.md.
type verifier struct {
	t      *testing.T
	folder string
}

func trusting(t *testing.T, publicKey string) verifier {
	t.Helper()
	v := verifier{t, t.TempDir()}
	run(t, v.shell(`gpg --dearmor <"$1" >key.gpg && rpm --dbpath "$PWD/rpm" --import "$1"`, publicKey))
	return v
}

func (v verifier) shell(script string, arguments ...string) *exec.Cmd {
	command := exec.Command("bash", append([]string{"-o", "pipefail", "-c", script, "bash"}, arguments...)...)
	command.Dir, command.Env = v.folder, append(os.Environ(), "GNUPGHOME="+v.folder, "LC_ALL=C")
	return command
}

func (v verifier) verifyDeb(deb string) *exec.Cmd {
	return v.shell(`ar p "$1" _gpgorigin >deb.sig && ar p "$1" debian-binary control.tar.gz data.tar.gz | gpgv --keyring ./key.gpg deb.sig -`, deb)
}

// rpm -K passes an unsigned package, so its words count and not its status.
func (v verifier) verifyRPM(rpm string) *exec.Cmd {
	return v.shell(`rpm --dbpath "$PWD/rpm" -K "$1" | grep 'signatures OK'`, rpm)
}

// checkLinux requires a good signature on each package in a folder, and a bad one once a byte has changed.
func (v verifier) checkLinux(folder string) {
	t := v.t
	t.Helper()
	detached := func(signature string) func(string) *exec.Cmd {
		return func(file string) *exec.Cmd {
			return v.shell(`gpgv --keyring ./key.gpg "$1" "$2"`, only(t, folder, signature), file)
		}
	}
	for pattern, verify := range map[string]func(string) *exec.Cmd{
		"*.deb": v.verifyDeb, "*.rpm": v.verifyRPM, "*.tar.gz": detached("*.tar.gz.asc"), "SHA256SUMS": detached("SHA256SUMS.asc"),
	} {
		run(t, verify(only(t, folder, pattern)))
		refused(t, verify(withOneByteChanged(t, only(t, folder, pattern))))
	}
	wantText(t, run(t, v.shell(`cd "$1" && sha256sum --check SHA256SUMS`, folder)), ".deb: OK", ".rpm: OK", ".tar.gz: OK", "setup.exe: OK")
}

func withOneByteChanged(t *testing.T, path string) string {
	t.Helper()
	data := []byte(read(t, path))
	data[len(data)/2] ^= 1
	return write(t, filepath.Join(t.TempDir(), filepath.Base(path)), string(data))
}

// checkAuthenticode requires a good signature, and a bad one once a byte has changed. It returns the verifier's report.
func checkAuthenticode(t *testing.T, program, certificate string, options ...string) string {
	t.Helper()
	verify := func(file string) *exec.Cmd {
		return exec.Command("osslsigncode", append([]string{"verify", "-CAfile", certificate, "-in", file}, options...)...)
	}
	wantText(t, refused(t, verify(withOneByteChanged(t, program))), "MISMATCH")
	return run(t, verify(program))
}

func TestDevelopmentBuildIsSignedAndSaysByWhat(t *testing.T) {
	trusting(t, packaged(t, "signing-key.asc")).checkLinux(dist)
	wantText(t, checkAuthenticode(t, packaged(t, "*-setup.exe"), packaged(t, "THROWAWAY-certificate.pem")), "THROWAWAY")
	wantText(t, string(developmentBuild.output), "THROWAWAY identity")
	wantText(t, read(t, dist, "THROWAWAY-SIGNED.txt"), "Linux", "Windows")
	for file := range fingerprints(t, dist) {
		if text := read(t, file); strings.HasPrefix(text, "-----BEGIN") && strings.Contains(text, "PRIVATE KEY") {
			t.Errorf("%s is a private key", file)
		}
	}
}

func TestReleaseWithoutIdentitiesMakesNothing(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "dist")
	key := write(t, filepath.Join(t.TempDir(), "key"), "a key")
	for complaint, variables := range map[string][]string{
		"Not set: GPG_KEY_FILE WINDOWS_CERTIFICATE_FILE WINDOWS_TIMESTAMP_URL": nil,
		"Not set: WINDOWS_TIMESTAMP_URL":                                       {"GPG_KEY_FILE=" + key, "WINDOWS_CERTIFICATE_FILE=" + key},
		"GPG_KEY_FILE names a file that is missing or empty":                   {"GPG_KEY_FILE=" + key + ".missing"},
	} {
		wantText(t, refused(t, inCheckout(t, append(variables, "DIST="+folder), "make", "package", "RELEASE=1")), complaint)
	}
	if exists(folder) {
		t.Error("a refused release left files")
	}
}

// makeIdentities makes a release's identities, both under a passphrase, and a timestamp authority.
const makeIdentities = `set -e
trap 'gpgconf --kill gpg-agent' EXIT
unlock=(--batch --pinentry-mode loopback --passphrase 'two words')
gpg "${unlock[@]}" --quick-gen-key 'Test release' rsa3072 sign never
gpg "${unlock[@]}" --armor --export-secret-keys >secret.asc
gpg --armor --export >public.asc
for use in codeSigning timeStamping; do
	openssl req -x509 -newkey rsa:2048 -nodes -keyout $use.key -out $use.pem -subj /CN=$use \
		-addext extendedKeyUsage=critical,$use -addext keyUsage=digitalSignature
done
openssl pkcs12 -export -inkey codeSigning.key -in codeSigning.pem -passout 'pass:two words' -out windows.p12
printf '%s\n' [tsa] default_tsa=test [test] serial=serial signer_digest=sha256 default_policy=1.2.3.4 digests=sha256 >tsa.conf`

// The signing job of a release, on the programs of the development build.
func TestReleaseUsesItsIdentitiesAndATimestamp(t *testing.T) {
	keys := verifier{t, t.TempDir()}
	run(t, keys.shell(makeIdentities))
	key := func(name string) string { return filepath.Join(keys.folder, name) }
	authority := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := keys.shell("cat >query && openssl ts -reply -config tsa.conf -queryfile query -signer timeStamping.pem -inkey timeStamping.key")
		w.Header().Set("Content-Type", "application/timestamp-reply")
		reply.Stdin, reply.Stdout, reply.Stderr = r.Body, w, io.Discard
		if err := reply.Run(); err != nil {
			t.Errorf("the timestamp authority: %v", err)
		}
	}))
	defer authority.Close()

	folder := t.TempDir()
	run(t, exec.Command("cp", "-R", packaged(t, "stage"), folder))
	sign := func(systems ...string) *exec.Cmd {
		return inCheckout(t, []string{
			"RELEASE=1", "DIST=" + folder, "GPG_KEY_FILE=" + key("secret.asc"), "GPG_PASSPHRASE=two words",
			"WINDOWS_CERTIFICATE_FILE=" + key("windows.p12"), "WINDOWS_CERTIFICATE_PASSWORD=two words", "WINDOWS_TIMESTAMP_URL=" + authority.URL,
		}, "bash", append([]string{"packaging/sign.sh"}, systems...)...)
	}
	if output := run(t, sign("linux", "windows")); strings.Contains(output, "THROWAWAY") {
		t.Errorf("a release used a throwaway identity:\n%s", output)
	}
	trusting(t, key("public.asc")).checkLinux(folder)
	installer := only(t, folder, "*-setup.exe")
	report := checkAuthenticode(t, installer, key("codeSigning.pem"), "-TSA-CAfile", key("timeStamping.pem"))
	wantText(t, report, "Timestamp Server Signature verification: ok")

	authority.Close()
	testkit.Check(t, os.Remove(installer))
	if refused(t, sign("windows")); exists(installer) {
		t.Error("a release came out with no timestamp")
	}
}
