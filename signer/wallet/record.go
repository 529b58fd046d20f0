package wallet

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/config"
	"chainwhisper/runtime/manifest"
)

const (
	recordFile    = "wallet.json"
	recordVersion = 1
)

// Place is where a keystore document is kept.
type Place string

// The places.
const (
	InKeychain Place = "keychain"
	InFile     Place = "file"
)

// Info describes a stored wallet. Other programs can edit it, so it serves only to find and
// show the wallet: ask an unlocked Key whether it is Protected.
type Info struct {
	Address   common.Address `json:"address"`
	Place     Place          `json:"place"`
	Protected bool           `json:"protected"`
}

// record is wallet.json. It lets a keychain outage be told from having no wallet.
type record struct {
	Version int `json:"version"`
	// Entry names the directory in the keychain. It is kept so that the directory can be moved.
	Entry    string `json:"entry"`
	Current  *Info  `json:"current"`
	Replaced []Info `json:"replaced,omitempty"`
}

// account names one wallet's entry. Each has its own, so that no key is ever written over another.
func (r record) account(address common.Address) string { return r.Entry + "/" + manifest.Hex(address) }

// readRecord has no Current if the file is missing.
func (v *Vault) readRecord() (record, error) {
	if sandbox, err := config.ReadSandbox(v.directory); err != nil || sandbox != "" {
		return record{}, cmp.Or[error](err, errSandbox)
	}
	path := filepath.Join(v.directory, recordFile)
	data, err := config.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		digest := sha256.Sum256([]byte(v.directory))
		return record{Version: recordVersion, Entry: fmt.Sprintf("%x", digest[:8])}, nil
	}
	if err != nil {
		return record{}, err
	}
	var r record
	err = json.Unmarshal(data, &r)
	if r.Version > recordVersion {
		return record{}, ownerError(path+" was written by a newer release", "Update the ChainWhisper app.")
	}
	if err != nil || r.Version < 1 || r.Entry == "" || r.Current == nil {
		return record{}, ownerError(path+" is damaged", "Move that file away and start the app again. It holds no key.")
	}
	return r, nil
}

func (v *Vault) writeRecord(r record) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if err := config.MakeDirectory(v.directory); err != nil {
		return err
	}
	return config.WriteFile(filepath.Join(v.directory, recordFile), append(data, '\n'))
}

// findRecord is readRecord, but looks for the wallet itself if the file is missing.
// With ErrKeychainLocked the record is still good for storing a wallet in a file.
func (v *Vault) findRecord(ctx context.Context) (record, error) {
	r, err := v.readRecord()
	if err != nil || r.Current != nil {
		return r, err
	}
	if r.Current = v.newestFile(); r.Current != nil {
		return r, nil
	}
	pointer, err := v.get(ctx, r.Entry)
	if err != nil && !errors.Is(err, ErrNoKeychain) {
		return r, err
	}
	var info Info
	if json.Unmarshal([]byte(pointer), &info) == nil {
		r.Current = &info
	}
	return r, nil
}

func (v *Vault) newestFile() (newest *Info) {
	entries, _ := os.ReadDir(filepath.Dir(Folder(v.directory, common.Address{})))
	var written time.Time
	for _, entry := range entries {
		address := common.HexToAddress(entry.Name())
		if file, err := os.Stat(v.keystorePath(address)); err == nil && file.ModTime().After(written) {
			newest, written = &Info{Address: address, Place: InFile, Protected: true}, file.ModTime()
		}
	}
	return newest
}

func (v *Vault) keystorePath(address common.Address) string {
	return filepath.Join(Folder(v.directory, address), "keystore.json")
}

func (v *Vault) readDocument(ctx context.Context, r record, info Info) ([]byte, error) {
	if info.Place == InFile {
		document, err := config.ReadFile(v.keystorePath(info.Address))
		if errors.Is(err, fs.ErrNotExist) {
			return nil, ErrKeyMissing
		}
		return document, err
	}
	document, err := v.get(ctx, r.account(info.Address))
	if err == nil && document == "" {
		return nil, ErrKeyMissing
	}
	return []byte(document), err
}

// writeDocument stores a document and reads it back.
func (v *Vault) writeDocument(ctx context.Context, r record, info Info, document []byte) error {
	if info.Place == InKeychain {
		pointer, err := json.Marshal(info)
		if err == nil {
			err = v.set(ctx, r.account(info.Address), string(document))
		}
		if err != nil {
			return err
		}
		return v.set(ctx, r.Entry, string(pointer))
	}
	path := v.keystorePath(info.Address)
	for _, directory := range []string{v.directory, filepath.Dir(path)} {
		if err := config.MakeDirectory(directory); err != nil {
			return err
		}
	}
	if err := config.WriteFile(path, document); err != nil {
		return err
	}
	if stored, err := config.ReadFile(path); err != nil || !bytes.Equal(stored, document) {
		return ErrNotStored
	}
	return nil
}
