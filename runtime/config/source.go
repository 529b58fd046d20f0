package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// source is one place that settings come from, with its values by variable name.
type source struct {
	// file is "" for the process environment.
	file   string
	values map[string]string
}

// sources are ordered from the strongest to the weakest.
type sources []source

// setting is a variable's value and where it came from.
type setting struct {
	name, value, file string
	set               bool
	rank              int
}

// String names the setting for an error message, without its value.
func (s setting) String() string {
	if s.file == "" {
		return s.name
	}
	return s.name + " in " + s.file
}

// lookup stops at the first source that has the variable, so an empty value masks the rest.
func (all sources) lookup(name string) setting {
	for rank, s := range all {
		if value, set := s.values[name]; set {
			return setting{name: name, value: strings.TrimSpace(value), file: s.file, set: true, rank: rank}
		}
	}
	return setting{name: name, rank: len(all)}
}

func (all sources) stateDirectory() (string, error) {
	chosen := all.lookup(StateDirectoryVariable)
	if signer := all.lookup(signerDirectoryVariable); signer.value != "" && signer.rank <= chosen.rank {
		chosen = signer
	}
	if chosen.value == "" {
		return DefaultDirectory()
	}
	return chosen.path()
}

// DefaultDirectory returns the state directory that is used when no setting names one.
func DefaultDirectory() (string, error) {
	return setting{name: StateDirectoryVariable, value: "~/.chainwhisper-agent"}.path()
}

func environment() source {
	values := map[string]string{}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, prefix) {
			values[name] = value
		}
	}
	return source{values: values}
}

func readSources() (sources, error) {
	env := environment()
	legacy, err := readLegacySource(sources{env})
	if err != nil {
		return nil, err
	}
	envFile, err := readEnvSource(sources{env, legacy})
	if err != nil {
		return nil, err
	}
	return sources{env, envFile, legacy}, nil
}

func readLegacySource(known sources) (source, error) {
	path, err := known.lookup(legacyFileVariable).path()
	if path == "" {
		return source{}, err
	}
	legacy, err := legacyFormat.load(path)
	if errors.Is(err, fs.ErrNotExist) {
		return source{}, problem(InvalidLegacyConfig, "the file that %s names does not exist", legacyFileVariable)
	}
	return legacy, err
}

func readEnvSource(known sources) (source, error) {
	named := known.lookup(envFileVariable)
	if named.set && named.value == "" {
		return source{}, problem(InvalidEnvFile, "%s is set but empty", envFileVariable)
	}
	path, err := named.path()
	if err != nil {
		return source{}, err
	}
	if path == "" {
		directory, err := known.stateDirectory()
		if err != nil {
			return source{}, err
		}
		if err := CheckDirectory(directory); err != nil {
			return source{}, err
		}
		path = filepath.Join(directory, "signer.env")
	}
	envFile, err := envFormat.load(path)
	if errors.Is(err, fs.ErrNotExist) {
		return source{}, nil
	}
	return envFile, err
}

// format is one kind of settings file.
type format struct {
	diagnostic Diagnostic
	// parse and withoutKey give errors that are safe to show, and that continue the file's path.
	parse      func(text string) (map[string]string, error)
	withoutKey func(text string) (string, error)
}

// load reads a file that the programs obey, so no other account may be able to change it,
// or to read a key in it.
func (f format) load(path string) (source, error) {
	text, err := f.read(path)
	if err != nil {
		return source{}, err
	}
	values, err := f.parse(text)
	if err != nil {
		return source{}, problem(f.diagnostic, "%s %s", path, err)
	}
	if err := checkFile(path, values[keyVariable] != ""); err != nil {
		return source{}, problem(f.diagnostic, "%s", err)
	}
	return source{file: path, values: values}, nil
}

func (f format) read(path string) (string, error) {
	text, err := ReadText(path, maxSmallFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", problem(f.diagnostic, "%s", err)
	}
	return text, err
}

// fileVariables maps each variable that a settings file may hold to its key in the legacy JSON file.
// The last three belong to the TypeScript signer: they are tolerated and not read.
var fileVariables = map[string]string{
	keyVariable:                           "privateKey",
	rpcVariable:                           "rpcUrl",
	StateDirectoryVariable:                "stateDirectory",
	signerDirectoryVariable:               "",
	walletVariable:                        "expectedWallet",
	timeoutVariable:                       "confirmationTimeoutMs",
	skewVariable:                          "operationExpirySkewMs",
	signerPrefix + "AES_KEY":              "aesKey",
	signerPrefix + "VAULT_PASSPHRASE":     "vaultPassphrase",
	signerPrefix + "CONFIRMATION_CHANNEL": "confirmationChannel",
}

func isRead(variable string) bool {
	switch strings.TrimPrefix(variable, signerPrefix) {
	case "AES_KEY", "VAULT_PASSPHRASE", "CONFIRMATION_CHANNEL":
		return false
	}
	return true
}
