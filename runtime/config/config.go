// Package config is the one configuration of all four programs, and their state directory.
//
// A setting comes from the process environment, else signer.env, else the legacy JSON file,
// else its default. A Config never holds a wallet key: FindKey reads one on request.
package config

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
)

// StateDirectoryVariable is the one variable that a program needs to find the others.
const StateDirectoryVariable = prefix + "STATE_DIRECTORY"

const (
	prefix       = "CHAINWHISPER_"
	signerPrefix = prefix + "SIGNER_"

	rpcVariable             = prefix + "COTI_RPC_URL"
	pairingSecretVariable   = prefix + "PAIRING_SECRET"
	pairingFileVariable     = prefix + "PAIRING_FILE"
	keyVariable             = signerPrefix + "PRIVATE_KEY"
	signerDirectoryVariable = signerPrefix + "STATE_DIRECTORY"
	envFileVariable         = signerPrefix + "ENV_FILE"
	legacyFileVariable      = signerPrefix + "CONFIG_FILE"
	walletVariable          = signerPrefix + "EXPECTED_WALLET"
	timeoutVariable         = signerPrefix + "CONFIRMATION_TIMEOUT_MS"
	skewVariable            = signerPrefix + "EXPIRY_SKEW_MS"

	// MinPairingSecret is the least length of a pairing secret, wherever it is kept.
	MinPairingSecret = 32
)

// Config is the resolved configuration. It does not change while a program runs; see Network for what does.
type Config struct {
	// Directory is the main state directory, as an absolute path. It may not exist yet.
	Directory string
	// RPCURL is what the variables ask for, or "". The signer uses it only once the owner approves it.
	RPCURL string
	// ExpectedWallet is nil unless the wallet is pinned.
	ExpectedWallet *common.Address
	// WalletFromEnvironment says that the process environment supplies the key or the pin.
	WalletFromEnvironment bool
	ConfirmationTimeout   time.Duration
	ExpirySkew            time.Duration
	// PairingSecret and PairingFile are "" unless set; the key is then pairing.key in the network's directory.
	PairingSecret string
	PairingFile   string

	// keyFile is the settings file that holds a wallet key, if the environment does not.
	keyFile string
}

// At returns the defaults for a state directory, reading neither variables nor settings files.
func At(directory string) *Config {
	if absolute, err := filepath.Abs(directory); err == nil {
		directory = absolute
	}
	return &Config{Directory: directory, ConfirmationTimeout: 5 * time.Minute, ExpirySkew: 5 * time.Second}
}

// Load reads the configuration and creates nothing. Its errors have a Diagnostic.
func Load() (*Config, error) {
	all, err := readSources()
	if err != nil {
		return nil, err
	}
	directory, err := all.stateDirectory()
	if err != nil {
		return nil, err
	}
	return all.configure(directory)
}

// LoadAt is Load for a directory named on the command line. It reads the variables, but no settings file.
func LoadAt(directory string) (*Config, error) {
	directory, err := setting{name: "the state directory", value: directory}.path()
	if err != nil {
		return nil, err
	}
	return sources{environment()}.configure(directory)
}

func (all sources) configure(directory string) (*Config, error) {
	if err := CheckDirectory(directory); err != nil {
		return nil, err
	}
	c := At(directory)
	if err := cmp.Or(c.readRPC(all), c.readWallet(all), c.readTimes(all), c.readPairing(all)); err != nil {
		return nil, err
	}
	return c, nil
}

// LoadKeyless is Load for the planner: it also removes the signer's variables from the process.
func LoadKeyless() (*Config, error) {
	c, err := Load()
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(strings.ToUpper(name), signerPrefix) {
			_ = os.Unsetenv(name) // It fails only for a name that cannot be in the environment.
		}
	}
	return c, err
}

func (c *Config) readRPC(all sources) error {
	rpc := all.lookup(rpcVariable)
	if rpc.value != "" && CheckRPCURL(rpc.value) != nil {
		return problem(InvalidRPCURL, "%s %s", rpc, rpcRule)
	}
	c.RPCURL = rpc.value
	return nil
}

func (c *Config) readWallet(all sources) error {
	key, pin := all.lookup(keyVariable), all.lookup(walletVariable)
	if key.value != "" {
		c.keyFile, c.WalletFromEnvironment = key.file, key.file == ""
	}
	// A pin from a weaker source than the key was written for another key.
	if pin.value == "" || key.value != "" && pin.rank > key.rank {
		return nil
	}
	address, err := manifest.ParseAddress(pin.String(), pin.value)
	if err != nil {
		return problem(Invalid, "%s", err)
	}
	c.ExpectedWallet = &address
	c.WalletFromEnvironment = c.WalletFromEnvironment || pin.file == ""
	return nil
}

func (c *Config) readTimes(all sources) error {
	err := all.lookup(timeoutVariable).milliseconds(&c.ConfirmationTimeout, 24*time.Hour)
	return cmp.Or(err, all.lookup(skewVariable).milliseconds(&c.ExpirySkew, 5*time.Minute))
}

func (s setting) milliseconds(target *time.Duration, most time.Duration) error {
	if s.value == "" {
		return nil
	}
	// Programs that write JSON may give a whole number a point and one zero. 5.000 could mean 5000.
	count, err := strconv.ParseInt(strings.TrimSuffix(s.value, ".0"), 10, 64)
	if err != nil || count < 1 || count > most.Milliseconds() {
		return problem(Invalid, "%s must be a whole number of milliseconds from 1 to %d, in digits only", s, most.Milliseconds())
	}
	*target = time.Duration(count) * time.Millisecond
	return nil
}

func (c *Config) readPairing(all sources) (err error) {
	secret := all.lookup(pairingSecretVariable)
	if secret.value != "" && len(secret.value) < MinPairingSecret {
		return problem(Invalid, "%s must have at least %d characters", secret, MinPairingSecret)
	}
	c.PairingSecret = secret.value
	c.PairingFile, err = all.lookup(pairingFileVariable).path()
	return err
}

// path resolves a setting that names a file. A relative one in a settings file starts at that
// file, since the programs do not share a working directory.
func (s setting) path() (string, error) {
	path := s.value
	if path == "" {
		return "", nil
	}
	if rest, atHome := strings.CutPrefix(path, "~"); atHome && (rest == "" || os.IsPathSeparator(rest[0])) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", problem(InvalidStatePath, "the home folder is unknown; set %s to an absolute path", s.name)
		}
		path = home + rest
	}
	if s.file != "" && !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(s.file), path)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", problem(InvalidStatePath, "%s must be an absolute path", s)
	}
	return path, nil
}

const rpcRule = "must be an https:// address, or an http:// address on this machine"

// CheckRPCURL accepts HTTPS, and plain HTTP to this machine only.
func CheckRPCURL(text string) error {
	address, err := url.Parse(text)
	if err == nil && address.Scheme == "https" && address.Hostname() != "" || isLoopbackURL(text) {
		return nil
	}
	return problem(InvalidRPCURL, "the RPC address %s", rpcRule)
}

func isLoopbackURL(text string) bool {
	address, err := url.Parse(text)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" {
		return false
	}
	host := address.Hostname()
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// Locate finds the state directory when Load fails, so that a faulty setting cannot keep
// the owner from pausing or stopping. It is not sure if an unreadable settings file might name another.
func Locate() (directory string, sure bool, err error) {
	all, unreadable := readSources()
	if unreadable != nil {
		all = sources{environment()}
	}
	directory, err = all.stateDirectory()
	named := all.lookup(StateDirectoryVariable).value != "" || all.lookup(signerDirectoryVariable).value != ""
	return directory, unreadable == nil || named, err
}

// ForgetVariables removes all our variables from this process, and so from those that it starts.
func ForgetVariables() {
	for variable := range environment().values {
		_ = os.Unsetenv(variable) // It fails only for a name that cannot be in the environment.
	}
}

// Diagnostic names a fault of the configuration, as signer_status reports it.
type Diagnostic string

// The diagnostics.
const (
	InvalidPrivateKey   Diagnostic = "invalid-private-key"
	InvalidRPCURL       Diagnostic = "invalid-rpc-url"
	InvalidStatePath    Diagnostic = "invalid-state-path"
	InvalidEnvFile      Diagnostic = "invalid-env-file"
	InvalidLegacyConfig Diagnostic = "invalid-legacy-config"
	Invalid             Diagnostic = "configuration-invalid"
)

func (d Diagnostic) Error() string { return string(d) }

// DiagnosticOf returns the diagnostic of an error from this package, and Invalid for any other.
func DiagnosticOf(err error) Diagnostic {
	if diagnostic, ok := errors.AsType[Diagnostic](err); ok {
		return diagnostic
	}
	return Invalid
}

// problem words a fault. It may name a variable, a line or an existing path, and never a value.
func problem(diagnostic Diagnostic, format string, args ...any) error {
	refusal := fault.New(fault.ConfigurationRequired, format, args...)
	refusal.Message += " (" + string(diagnostic) + ")"
	return refusal.Then("The owner must correct this and restart the program; `chainwhisper doctor` checks it.").Because(diagnostic)
}
