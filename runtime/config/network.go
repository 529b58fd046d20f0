package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/manifest"
)

const (
	// SandboxFile marks a directory as a sandbox's own.
	SandboxFile = "sandbox.json"

	profileFile = "profile.json"
	paperMarker = "paper.json"
	paperFolder = "paper"
	fileVersion = 1
)

// Network is what the state directory selects at this moment.
type Network struct {
	Config   *Config
	Manifest *manifest.Manifest
	// Directory holds this network's plans, profile and wallets. It is Config.Directory, or its paper folder.
	Directory string
	// Paper says that the app's paper-trading mode selected this sandbox.
	Paper bool
	// Wallet is the app's wallet, or nil if it has none.
	Wallet *common.Address
	// The feed addresses are "" while the owner has outside feeds off. On mainnet all three
	// rest on files that an agent could edit, so the signer uses those that the owner approved.
	RPCURL, CarbonURL, HyperliquidURL string
}

// Profile is what the app publishes for the programs that hold no key.
type Profile struct {
	Wallet *common.Address `json:"wallet,omitempty"`
	// RPCURL is the address that the owner approved, or "" for the default.
	RPCURL   string `json:"rpcUrl,omitempty"`
	FeedsOff bool   `json:"feedsOff,omitempty"`
}

// record is the content of each of the three small files.
type record struct {
	Version int `json:"version"`
	Profile
}

// Network resolves the network. It reads at most three small files, so call it for each tool call.
func (c *Config) Network() (Network, error) {
	n := c.Presumed()
	profile, err := ReadProfile(n.Directory)
	if err != nil {
		return Network{}, err
	}
	sandboxURL, err := ReadSandbox(n.Directory)
	switch {
	case err != nil:
		return Network{}, err
	case sandboxURL != "":
		n.Manifest = manifest.Sandbox()
		n.RPCURL, n.CarbonURL, n.HyperliquidURL = sandboxURL, sandboxURL+"/carbon", sandboxURL+"/hyperliquid"
	case n.Paper:
		return Network{}, problem(Invalid, "paper trading is selected but has not been started; open the ChainWhisper app")
	default:
		n.Manifest = manifest.Mainnet()
		n.RPCURL = cmp.Or(c.RPCURL, profile.RPCURL, n.Manifest.RPCURL)
		n.CarbonURL, n.HyperliquidURL = n.Manifest.CarbonURL, n.Manifest.HyperliquidURL
	}
	n.Wallet = profile.Wallet
	if profile.FeedsOff {
		n.CarbonURL, n.HyperliquidURL = "", ""
	}
	return n, nil
}

// Presumed stands in for Network when that fails. It has only the directory and the manifest.
func (c *Config) Presumed() Network {
	n := Network{Config: c, Manifest: manifest.Mainnet(), Directory: c.Directory, Paper: c.Paper()}
	if n.Paper {
		n.Directory = c.PaperDirectory()
	}
	if _, err := os.Lstat(filepath.Join(n.Directory, SandboxFile)); err == nil || n.Paper {
		n.Manifest = manifest.Sandbox()
	}
	return n
}

// PaperDirectory is the sandbox directory of the app's paper-trading mode.
func (c *Config) PaperDirectory() string { return filepath.Join(c.Directory, paperFolder) }

// Paper reports whether paper trading is selected. In doubt it is, since that spends nothing.
func (c *Config) Paper() bool {
	_, err := os.Lstat(filepath.Join(c.Directory, paperMarker))
	return !errors.Is(err, fs.ErrNotExist)
}

// SetPaper switches every program to paper trading, or back. Call WriteSandbox on PaperDirectory first.
func (c *Config) SetPaper(on bool) error {
	if on {
		return writeRecord(c.Directory, paperMarker, Profile{})
	}
	path := filepath.Join(c.Directory, paperMarker)
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return problem(InvalidStatePath, "%s cannot be removed: %s", path, reason(err))
	}
	return nil
}

// WriteSandbox makes a directory select the sandbox that listens at a loopback address.
func WriteSandbox(directory, rpcURL string) error {
	if err := CheckSandboxURL(rpcURL); err != nil {
		return err
	}
	return writeRecord(directory, SandboxFile, Profile{RPCURL: rpcURL})
}

// CheckSandboxURL refuses an address that is not on this machine.
func CheckSandboxURL(rpcURL string) error {
	if !isLoopbackURL(rpcURL) {
		return problem(InvalidRPCURL, "a sandbox's address must be on this machine, such as http://127.0.0.1:8545")
	}
	return nil
}

// ReadSandbox returns the address of the directory's sandbox, or "" for a mainnet directory.
func ReadSandbox(directory string) (string, error) {
	path := filepath.Join(directory, SandboxFile)
	sandbox, found, err := readRecord(path)
	if found && !isLoopbackURL(sandbox.RPCURL) {
		return "", problem(InvalidRPCURL, "%s must give an rpcUrl on this machine", path)
	}
	return strings.TrimRight(sandbox.RPCURL, "/"), err
}

// WriteProfile publishes the profile in a network's directory.
func WriteProfile(directory string, profile Profile) error {
	if err := CheckRPCURL(profile.RPCURL); profile.RPCURL != "" && err != nil {
		return err
	}
	return writeRecord(directory, profileFile, profile)
}

// ReadProfile returns the directory's profile, which is empty until the app writes one.
func ReadProfile(directory string) (Profile, error) {
	path := filepath.Join(directory, profileFile)
	profile, _, err := readRecord(path)
	if profile.RPCURL != "" && CheckRPCURL(profile.RPCURL) != nil {
		return Profile{}, problem(InvalidRPCURL, "the rpcUrl in %s %s", path, rpcRule)
	}
	return profile, err
}

func writeRecord(directory, name string, content Profile) error {
	data, err := json.Marshal(record{fileVersion, content})
	if err != nil {
		return err
	}
	if err := MakeDirectory(directory); err != nil {
		return err
	}
	return WriteFile(filepath.Join(directory, name), append(data, '\n'))
}

func readRecord(path string) (content Profile, found bool, err error) {
	data, err := ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Profile{}, false, nil
	}
	if err != nil {
		return Profile{}, false, err
	}
	var r record
	err = json.Unmarshal(data, &r)
	if r.Version > fileVersion {
		return Profile{}, false, problem(Invalid, "%s was written by a newer release; update this program", path)
	}
	if err != nil || r.Version < 1 {
		return Profile{}, false, problem(Invalid, "%s is damaged", path)
	}
	return r.Profile, true, nil
}
