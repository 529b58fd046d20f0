package wallet

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/accounts/keystore"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"chainwhisper/runtime/fault"
)

// Vault keeps a state directory's mainnet wallet. Its calls are slow: keep them off the UI thread.
type Vault struct {
	// Deadline bounds each keychain call, which may wait on the keychain's own dialog.
	Deadline time.Duration
	// Cost is scrypt's N. Only tests lower it.
	Cost int

	directory string
	keychain  Keychain
	turn      chan struct{} // held during a keychain call
	changing  sync.Mutex    // held while the stored wallet changes
}

// NewVault returns the vault of a state directory, given as an absolute path. It touches nothing yet.
func NewVault(directory string, keychain Keychain) *Vault {
	return &Vault{
		Deadline: 30 * time.Second, Cost: keystore.StandardScryptN,
		directory: directory, keychain: keychain, turn: make(chan struct{}, 1),
	}
}

// Info describes the wallet, or returns ErrNoWallet. Once there is one it needs no keychain;
// until then a locked keychain gives ErrKeychainLocked, since it may hold one.
func (v *Vault) Info(ctx context.Context) (Info, error) {
	r, err := v.current(ctx)
	if err != nil {
		return Info{}, err
	}
	return *r.Current, nil
}

func (v *Vault) current(ctx context.Context) (record, error) {
	r, err := v.findRecord(ctx)
	if err == nil && r.Current == nil {
		return r, ErrNoWallet
	}
	return r, err
}

// Probe returns nil if the keychain answers, and else ErrKeychainLocked or ErrNoKeychain.
func (v *Vault) Probe(ctx context.Context) error {
	r, err := v.readRecord()
	if err == nil {
		_, err = v.get(ctx, r.Entry)
	}
	return err
}

// Create stores the first wallet and returns it unlocked. An empty passphrase leaves it to the keychain alone.
func (v *Vault) Create(ctx context.Context, candidate Candidate, passphrase string, place Place) (*Key, error) {
	v.changing.Lock()
	defer v.changing.Unlock()
	r, err := v.findRecord(ctx)
	if err != nil && (place != InFile || !errors.Is(err, ErrKeychainLocked)) {
		return nil, err
	}
	if r.Current != nil {
		return nil, ErrExists
	}
	return v.store(ctx, r, candidate.key, passphrase, place)
}

// Replace makes another key the wallet. The old one stays where it is, under its own passphrase.
// The caller has asked for that passphrase, and made sure that no work is pending.
// Replacing a wallet with itself is how an owner with a backup gets past a forgotten passphrase.
func (v *Vault) Replace(ctx context.Context, candidate Candidate, passphrase string, place Place) (*Key, error) {
	v.changing.Lock()
	defer v.changing.Unlock()
	r, err := v.current(ctx)
	if err != nil {
		return nil, err
	}
	return v.store(ctx, r, candidate.key, passphrase, place)
}

func (v *Vault) store(ctx context.Context, r record, key *Key, passphrase string, place Place) (*Key, error) {
	switch {
	case key == nil:
		return nil, ErrBadKey
	case place != InKeychain && place != InFile:
		return nil, ErrNotStored
	case place == InFile && passphrase == "":
		return nil, ErrPassphraseRequired
	}
	if err := checkLength(passphrase); err != nil {
		return nil, err
	}
	document, err := key.encrypt(passphrase, v.Cost)
	if err != nil {
		return nil, err
	}
	info := Info{Address: key.address, Place: place, Protected: passphrase != ""}
	if err := v.writeDocument(ctx, r, info, document); err != nil {
		return nil, err
	}
	key.keep(document, passphrase)
	if r.Current != nil {
		r.Replaced = append(r.Replaced, *r.Current)
	}
	for _, old := range r.Replaced {
		// A copy of this key in the other place must not stay open to a weaker passphrase.
		if old.Address == info.Address && old.Place != place && info.Protected {
			_ = v.writeDocument(ctx, r, Info{info.Address, old.Place, true}, document) // That place may be out of reach.
		}
	}
	r.Replaced = slices.DeleteFunc(r.Replaced, func(old Info) bool { return old.Address == info.Address })
	r.Current = &info
	if err := v.writeRecord(r); err != nil {
		return nil, err
	}
	return key, nil
}

// Unlock returns the wallet's key. A wallet without a passphrase takes "".
func (v *Vault) Unlock(ctx context.Context, passphrase string) (*Key, error) {
	v.changing.Lock()
	defer v.changing.Unlock()
	r, err := v.current(ctx)
	if err != nil {
		return nil, err
	}
	key, err := v.open(ctx, r, *r.Current, passphrase)
	if err != nil {
		return nil, err
	}
	// A change that was cut short, or a lost file, leaves the record behind the document.
	r.Current.Protected = key.Protected()
	if stored, err := v.readRecord(); err == nil && (stored.Current == nil || *stored.Current != *r.Current) {
		_ = v.writeRecord(r) // The wallet is usable without it.
	}
	return key, nil
}

func (v *Vault) open(ctx context.Context, r record, info Info, passphrase string) (*Key, error) {
	document, err := v.readDocument(ctx, r, info)
	if err != nil {
		return nil, err
	}
	private, err := decrypt(document, passphrase)
	if errors.Is(err, ErrWrongPassphrase) && passphrase != "" && derivationOf(document).N == unprotectedCost {
		// The passphrase was dropped, and the record did not follow.
		if private, err = decrypt(document, ""); err == nil {
			passphrase = ""
		}
	}
	if errors.Is(err, ErrWrongPassphrase) {
		return nil, err
	}
	if err != nil || crypto.PubkeyToAddress(private.PublicKey) != info.Address {
		return nil, ErrKeyMissing
	}
	key := newKey(private)
	key.keep(document, passphrase)
	return key, nil
}

// ChangePassphrase locks the unlocked wallet with another passphrase, or with none if next is "".
func (v *Vault) ChangePassphrase(ctx context.Context, key *Key, old, next string) error {
	if err := key.CheckPassphrase(old); err != nil {
		return err
	}
	v.changing.Lock()
	defer v.changing.Unlock()
	r, err := v.current(ctx)
	if err != nil {
		return err
	}
	if r.Current.Address != key.address {
		return ErrKeyMissing
	}
	_, err = v.store(ctx, r, key, next, r.Current.Place)
	return err
}

// Export returns the key as a keystore document that other wallets can import,
// locked with filePassphrase. The owner's passphrase is checked first.
func (v *Vault) Export(key *Key, passphrase, filePassphrase string) ([]byte, error) {
	if filePassphrase == "" {
		return nil, ErrPassphraseRequired
	}
	if err := checkLength(filePassphrase); err != nil {
		return nil, err
	}
	if err := key.CheckPassphrase(passphrase); err != nil {
		return nil, err
	}
	return key.encrypt(filePassphrase, v.Cost)
}

// Replaced lists the wallets that this directory had before, oldest first.
func (v *Vault) Replaced() ([]Info, error) {
	r, err := v.readRecord()
	return r.Replaced, err
}

// Recall unlocks a replaced wallet, so that Replace can bring it back.
func (v *Vault) Recall(ctx context.Context, address common.Address, passphrase string) (Candidate, error) {
	r, err := v.readRecord()
	if err != nil {
		return Candidate{}, err
	}
	at := slices.IndexFunc(r.Replaced, func(old Info) bool { return old.Address == address })
	if at < 0 {
		return Candidate{}, ErrNoWallet
	}
	key, err := v.open(ctx, r, r.Replaced[at], passphrase)
	return Candidate{key}, err
}

// The errors that callers tell apart, with errors.Is. All are worded for the owner.
var (
	ErrNoWallet = ownerError("no wallet has been set up", "Create or import one in the ChainWhisper app.")
	ErrExists   = ownerError("a wallet is already set up", "Replace it in the app's settings; the old key is kept.")
	// ErrKeychainLocked also covers a keychain that waits on its own dialog.
	ErrKeychainLocked = ownerError("the system keychain is locked or is not answering", "Unlock the keychain and try again.")
	ErrNoKeychain     = ownerError("the system keychain cannot be reached", "Start a keychain service, such as GNOME Keyring or KWallet, and try again.")
	ErrNotStored      = ownerError("the key could not be stored and read back", "Try again, or keep the wallet in a file.")
	ErrTooLarge       = ownerError("the keychain takes at most 2,560 bytes and refused the wallet", "Keep the wallet in a file.")
	ErrKeyMissing     = ownerError("the wallet's key is missing or damaged where it was stored", "Import the wallet from its backup.")

	ErrWrongPassphrase    = ownerError("the passphrase is wrong", "Try again.")
	ErrShortPassphrase    = ownerError("the passphrase needs at least 8 characters", "Choose a longer one.")
	ErrPassphraseRequired = ownerError("a key that is kept in a file needs a passphrase", "Choose a passphrase.")

	ErrBadKey      = ownerError("a private key is 64 hex digits, with or without 0x", "Paste the key itself; a recovery phrase cannot be used.")
	ErrBadKeystore = ownerError("this is not a usable keystore (V3) file", "Choose the JSON file that your other wallet exported.")

	errSandbox    = ownerError("a sandbox directory uses a throwaway wallet, never the keychain", "Use another state directory.")
	errNotSandbox = ownerError("a throwaway wallet is only for a sandbox directory", "Use another state directory.")
)

func ownerError(message, next string) *fault.Error {
	return &fault.Error{Code: fault.ConfigurationRequired, Message: message, Next: next}
}
