package signer

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/config"
	"chainwhisper/runtime/fault"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/store"
	"chainwhisper/signer/wallet"
)

const backupFormat = "chainwhisper-backup/1"

// backup is a keystore document, and the store, which is encrypted under that key.
type backup struct {
	Format   string          `json:"format"`
	Keystore json.RawMessage `json:"keystore"`
	Store    []byte          `json:"store"`
}

// ExportBackup implements owner.Controls.
func (s *Signer) ExportBackup(_ context.Context, w io.Writer, passphrase, backupPassphrase string) error {
	if s.vault == nil {
		return errThrowaway
	}
	a, err := s.unlocked()
	if err != nil {
		return err
	}
	document, err := s.vault.Export(a.Key, passphrase, backupPassphrase)
	if err != nil {
		return err
	}
	var records bytes.Buffer
	if err := cmp.Or(a.OwnerDid("exported a backup", nil), a.Store.Backup(&records)); err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(backup{backupFormat, document, records.Bytes()})
}

// readSource returns the key that a source holds, and the store if it is a backup.
func (s *Signer) readSource(ctx context.Context, source owner.KeySource) (candidate wallet.Candidate, saved []byte, err error) {
	switch {
	case source.Found:
		found, err := s.foundKey()
		if err != nil {
			return candidate, nil, err
		}
		source.Hex = found.Reveal()
	case source.Replaced != (common.Address{}):
		candidate, err = s.vault.Recall(ctx, source.Replaced, source.FilePassphrase)
		return candidate, nil, err
	case source.File != nil:
		return readKeyFile(source.File, source.FilePassphrase)
	}
	candidate, err = wallet.FromHex(source.Hex)
	return candidate, nil, err
}

// readKeyFile reads a backup, a keystore document, a bare key, or a settings file of the npm package.
func readKeyFile(data []byte, passphrase string) (candidate wallet.Candidate, saved []byte, err error) {
	text, err := config.Text(data)
	if err != nil {
		return candidate, nil, err
	}
	var file struct {
		backup
		Crypto json.RawMessage `json:"crypto"`
	}
	// Text that is not such JSON is tried as the other kinds.
	_ = json.Unmarshal([]byte(text), &file)
	switch _, isBareKey := config.KeyDigits(text); {
	case file.Format == backupFormat:
		candidate, err = wallet.FromKeystore(file.Keystore, passphrase)
	case file.Format != "":
		err = fault.New(fault.InvalidInput, "this backup was made by a newer release; update ChainWhisper first")
	case file.Crypto != nil:
		candidate, err = wallet.FromKeystore([]byte(text), passphrase)
	case isBareKey:
		candidate, err = wallet.FromHex(text)
	default:
		candidate, err = keyInSettings(data)
	}
	return candidate, file.Store, err
}

func keyInSettings(data []byte) (wallet.Candidate, error) {
	found, err := config.KeyInText(data)
	if err == nil && found == nil {
		err = fault.New(fault.InvalidInput, "this file holds no key; choose a backup, a keystore file, a signer.env or a legacy JSON file")
	}
	if err != nil {
		return wallet.Candidate{}, err
	}
	return wallet.FromHex(found.Reveal())
}

// restore gives a newly installed key a usable store. A sound one that is already there is
// at least as new as any backup, and stays. A damaged one is set aside, never deleted.
func (s *Signer) restore(key *wallet.Key, saved []byte) (changed bool, err error) {
	path := s.host.StorePath(key)
	if _, err := os.Lstat(path); saved == nil || !errors.Is(err, fs.ErrNotExist) {
		existing, err := store.Open(path, key.StoreKey())
		if err == nil {
			return false, existing.Close()
		}
		if !errors.Is(err, store.ErrDamaged) {
			return false, err
		}
	}
	if _, err := store.SetAside(path); err != nil || saved == nil {
		return true, err
	}
	return true, cmp.Or(config.MakeDirectory(filepath.Dir(path)), config.WriteFile(path, saved))
}
