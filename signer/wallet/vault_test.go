package wallet

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/keystore"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/zalando/go-keyring"

	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/config"
	"chainwhisper/runtime/manifest"
)

const (
	hexKey     = "4c0883a69102937d6231471b5dbb6204fe5129617082792ae468d01a3f362318"
	passphrase = "correct horse"
)

var address = common.HexToAddress("0x2c7536E3605D9C16a7a3D7b1898e529396a65c23")

type fakeKeychain struct {
	entries   map[string]string
	err       error
	forgetful bool
	dialog    chan struct{}
}

func (k *fakeKeychain) Get(_, account string) (string, error) {
	if k.dialog != nil {
		<-k.dialog
	}
	if value, found := k.entries[account]; found || k.err != nil {
		return value, k.err
	}
	return "", keyring.ErrNotFound
}

func (k *fakeKeychain) Set(_, account, secret string) error {
	if k.err == nil && !k.forgetful {
		k.entries[account] = secret
	}
	return k.err
}

func failure[T any](_ T, err error) error { return err }

func expect(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func newVault(t *testing.T) (*Vault, *fakeKeychain) {
	keychain := &fakeKeychain{entries: map[string]string{}}
	vault := NewVault(filepath.Join(t.TempDir(), "state"), keychain)
	vault.Cost = 4
	return vault, keychain
}

func TestLifeOfAWallet(t *testing.T) {
	for _, place := range []Place{InKeychain, InFile} {
		vault, keychain := newVault(t)
		ctx := t.Context()
		expect(t, failure(vault.Info(ctx)), ErrNoWallet)
		expect(t, failure(vault.Create(ctx, check.Must(Generate()), "short", place)), ErrShortPassphrase)
		check.Must(vault.Create(ctx, check.Must(FromHex(" 0X"+strings.ToUpper(hexKey)+"\r\n")), passphrase, place))
		expect(t, failure(vault.Unlock(ctx, "")), ErrWrongPassphrase)

		check.Must(0, os.Remove(filepath.Join(vault.directory, recordFile)))
		expect(t, failure(vault.Create(ctx, check.Must(Generate()), passphrase, place)), ErrExists)
		key := check.Must(vault.Unlock(ctx, passphrase))
		if info := check.Must(vault.Info(ctx)); info != (Info{address, place, true}) || strings.Contains(fmt.Sprint(keychain.entries), hexKey) {
			t.Errorf("info = %+v", info)
		}

		expect(t, vault.ChangePassphrase(ctx, key, "a wrong one", "another one"), ErrWrongPassphrase)
		check.Must(0, vault.ChangePassphrase(ctx, key, passphrase, "another one"))
		expect(t, key.CheckPassphrase(passphrase), ErrWrongPassphrase)
		expect(t, failure(vault.Export(key, passphrase, "for the file")), ErrWrongPassphrase)
		exported := check.Must(vault.Export(key, "another one", "for the file"))
		if check.Must(keystore.DecryptKey(exported, "for the file")).Address != address {
			t.Error("the export holds another key")
		}

		next := check.Must(vault.Replace(ctx, check.Must(Generate()), passphrase, place))
		if check.Must(vault.Unlock(ctx, passphrase)).Address() != next.Address() || next.StoreKey() == key.StoreKey() {
			t.Error("the replacement is not the wallet")
		}
		back := check.Must(vault.Replace(ctx, check.Must(vault.Recall(ctx, address, "another one")), passphrase, place))
		if replaced := check.Must(vault.Replaced()); back.Address() != address || len(replaced) != 1 || replaced[0].Address != next.Address() {
			t.Errorf("replaced = %+v", replaced)
		}

		err := vault.ChangePassphrase(ctx, back, passphrase, "")
		if place == InFile {
			expect(t, err, ErrPassphraseRequired)
		} else if err != nil || check.Must(vault.Unlock(ctx, "")).Protected() || check.Must(vault.Info(ctx)).Protected {
			t.Errorf("dropping the passphrase: %v", err)
		}
	}
}

func TestMovingAKeyLeavesNoUnprotectedCopy(t *testing.T) {
	vault, keychain := newVault(t)
	check.Must(vault.Create(t.Context(), check.Must(FromHex(hexKey)), "", InKeychain))
	check.Must(vault.Replace(t.Context(), check.Must(FromHex(hexKey)), passphrase, InFile))
	left := keychain.entries[check.Must(vault.readRecord()).account(address)]
	expect(t, failure(FromKeystore([]byte(left), "")), ErrWrongPassphrase)
}

func TestKeychainFaultsAreToldApart(t *testing.T) {
	vault, keychain := newVault(t)
	ctx := t.Context()
	locked, absent := errors.New("failed to unlock correct collection"), errors.New("the name org.freedesktop.secrets was not provided")
	keychain.err = locked
	expect(t, failure(vault.Info(ctx)), ErrKeychainLocked)
	keychain.err = absent
	expect(t, vault.Probe(ctx), ErrNoKeychain)
	expect(t, failure(vault.Create(ctx, check.Must(Generate()), passphrase, InKeychain)), ErrNoKeychain)
	keychain.err, keychain.forgetful = nil, true
	expect(t, failure(vault.Create(ctx, check.Must(Generate()), passphrase, InKeychain)), ErrNotStored)
	expect(t, failure(vault.Info(ctx)), ErrNoWallet)
	expect(t, vault.set(ctx, "big", strings.Repeat("x", maxEntry+1)), ErrTooLarge)

	keychain.forgetful = false
	check.Must(vault.Create(ctx, check.Must(Generate()), passphrase, InKeychain))
	keychain.err = absent
	expect(t, failure(vault.Unlock(ctx, passphrase)), ErrNoKeychain)
	expect(t, failure(vault.Create(ctx, check.Must(Generate()), passphrase, InFile)), ErrExists)
	keychain.err, keychain.entries = nil, nil
	expect(t, failure(vault.Unlock(ctx, passphrase)), ErrKeyMissing)

	keychain.dialog, vault.Deadline = make(chan struct{}), time.Millisecond
	defer close(keychain.dialog)
	expect(t, failure(vault.Unlock(ctx, passphrase)), ErrKeychainLocked)
}

func TestBadImports(t *testing.T) {
	for _, text := range []string{"", hexKey[1:], strings.Repeat("0", 64), strings.Repeat("f", 64), "abandon about"} {
		expect(t, failure(FromHex(text)), ErrBadKey)
	}
	document := check.Must(check.Must(FromHex(hexKey)).key.encrypt(passphrase, 4))
	if imported := check.Must(FromKeystore(append([]byte("\ufeff"), document...), passphrase)); !imported.Is(address) || imported.Is(common.Address{}) {
		t.Error("the import is another key")
	}
	expect(t, failure(FromKeystore(document, "wrong")), ErrWrongPassphrase)
	for _, edit := range [][2]string{{`"n":4`, `"n":1073741824`}, {`"salt"`, `"pepper"`}, {`"iv":"`, `"iv":"00`}, {`"address":"2`, `"address":"3`}, {"}", ""}} {
		expect(t, failure(FromKeystore(bytes.Replace(document, []byte(edit[0]), []byte(edit[1]), 1), passphrase)), ErrBadKeystore)
	}
}

func TestKeySignsAndNeverPrints(t *testing.T) {
	key := check.Must(FromHex(hexKey)).key
	signed := check.Must(key.SignTx(types.NewTx(&types.DynamicFeeTx{}), manifest.Mainnet().ChainID))
	if check.Must(types.Sender(types.LatestSignerForChainID(signed.ChainId()), signed)) != address || signed.ChainId().Uint64() != 2632500 {
		t.Error("the transaction is not the wallet's")
	}
	hidden := struct{ key *Key }{key}
	if printed := fmt.Sprintf("%v %#v %x %d %s", key, key, key, key, any(hidden)); strings.Contains(printed, hexKey) || strings.Contains(printed, new(big.Int).SetBytes(common.FromHex(hexKey)).String()) {
		t.Error(printed)
	}
	// Stores and receipts that exist depend on this value.
	if got := fmt.Sprintf("%x", key.StoreKey()); got != "8cd7cf8979d298995b60ef9fae064530f8a4cec7dea00f3fdce48fcfef01431b" {
		t.Errorf("store key = %s", got)
	}
}

func TestSandboxAndMainnetKeepApart(t *testing.T) {
	vault, _ := newVault(t)
	expect(t, failure(Throwaway(vault.directory)), errNotSandbox)
	check.Must(0, config.WriteSandbox(vault.directory, "http://127.0.0.1:1"))
	expect(t, failure(vault.Info(t.Context())), errSandbox)
	key := check.Must(Throwaway(vault.directory))
	if check.Must(Throwaway(vault.directory)).Address() != key.Address() {
		t.Error("the wallet changed")
	}
	tx := types.NewTx(&types.LegacyTx{})
	check.Must(key.SignTx(tx, manifest.Sandbox().ChainID))
	if failure(key.SignTx(tx, manifest.Mainnet().ChainID)) == nil || failure(check.Must(Generate()).key.SignTx(tx, manifest.Sandbox().ChainID)) == nil {
		t.Error("a key signed for the other network")
	}
}
