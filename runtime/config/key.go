package config

import (
	"cmp"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// FoundKey is a wallet key kept in plain text, for the app to import and then remove.
type FoundKey struct {
	// File is where the key is, or "" for the process environment.
	File string
	// Reveal returns the key's 64 hex digits. It is a function so that printing a FoundKey cannot show them.
	Reveal func() string
}

// FindKey returns the key of the strongest source that has one, or nil.
func (c *Config) FindKey() (*FoundKey, error) {
	if c.keyFile != "" {
		_, key, err := keyInFile(c.keyFile)
		return key, err
	}
	if !c.WalletFromEnvironment {
		return nil, nil
	}
	return foundKey(setting{name: keyVariable, value: os.Getenv(keyVariable)})
}

// KeyInText returns the key in a settings file that has been read already, or nil. To Remove the key, set its File.
func KeyInText(data []byte) (*FoundKey, error) {
	if len(data) > maxSmallFile {
		return nil, problem(Invalid, "the file is too large to be a settings file")
	}
	text, err := Text(data)
	if err != nil {
		return nil, problem(Invalid, "%s", err)
	}
	return keyIn(text, "")
}

func keyIn(text, path string) (*FoundKey, error) {
	f := formatOf(text)
	values, err := f.parse(text)
	if err != nil {
		return nil, problem(f.diagnostic, "%s %s", cmp.Or(path, "the file"), err)
	}
	return foundKey(setting{name: keyVariable, value: values[keyVariable], file: path})
}

// keyInFile returns a signer.env or legacy JSON file's text, and its key or nil.
func keyInFile(path string) (text string, key *FoundKey, err error) {
	text, err = envFormat.read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil, problem(Invalid, "the settings file does not exist")
	}
	if err == nil {
		key, err = keyIn(text, path)
	}
	return text, key, err
}

func formatOf(text string) format {
	if start := strings.TrimSpace(text); strings.HasPrefix(start, "{") || strings.HasPrefix(start, "/") {
		return legacyFormat
	}
	return envFormat
}

func foundKey(key setting) (*FoundKey, error) {
	if strings.TrimSpace(key.value) == "" {
		return nil, nil
	}
	digits, ok := KeyDigits(key.value)
	if !ok {
		return nil, problem(InvalidPrivateKey, "%s must be 64 hex digits, with or without 0x; a recovery phrase cannot be used", key)
	}
	return &FoundKey{File: key.file, Reveal: func() string { return digits }}, nil
}

// KeyDigits returns the 64 hex digits of a private key as people paste it: in any case,
// with or without 0x, quotes and surrounding space.
func KeyDigits(text string) (string, bool) {
	digits := strings.TrimPrefix(strings.ToLower(strings.Trim(strings.TrimSpace(text), `"'`)), "0x")
	if _, err := hex.DecodeString(digits); err != nil || len(digits) != 64 {
		return "", false
	}
	return digits, true
}

// Remove takes the key out of its file and keeps the rest, comments included. It makes no backup.
func (k *FoundKey) Remove() error {
	if k.File == "" {
		return problem(Invalid, "the key comes from the variable %s; remove it where that is set", keyVariable)
	}
	text, now, err := keyInFile(k.File)
	if err != nil || now == nil {
		return err
	}
	if now.Reveal() != k.Reveal() {
		return problem(Invalid, "%s now holds another key, so it was left as it is", k.File)
	}
	f := formatOf(text)
	if text, err = f.withoutKey(text); err != nil {
		return problem(f.diagnostic, "%s %s", k.File, err)
	}
	// Replacing a link would leave the key in the file behind it.
	target, err := filepath.EvalSymlinks(k.File)
	if err != nil {
		return problem(f.diagnostic, "%s cannot be read", k.File)
	}
	if err := WriteFile(target, []byte(text)); err != nil {
		return err
	}
	if strings.Contains(strings.ToLower(text), k.Reveal()) {
		return problem(f.diagnostic, "the setting was removed, but %s holds the key a second time, perhaps in a comment; delete that by hand", k.File)
	}
	return nil
}
