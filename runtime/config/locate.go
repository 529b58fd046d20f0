package config

import (
	"os"
	"path/filepath"

	"chainwhisper/runtime/manifest"
)

// Locate finds the state directory when Load fails, so that a faulty setting cannot keep
// the owner from the brakes. It is not sure if an unreadable settings file might name another.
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
	for name := range environment().values {
		_ = os.Unsetenv(name) // It fails only for a name that cannot be in the environment.
	}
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
