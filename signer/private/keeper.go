// Package private keeps what opens a wallet's private data: its COTI key, and the access
// secrets of orders. It also reads that data from the chain. Who may see it is decided elsewhere.
package private

import (
	"sync/atomic"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/signer/store"
	"chainwhisper/signer/wallet"
)

const privacy = store.Table[privacyRecord]("privacy")

type privacyRecord struct {
	// Onboarding is stored before it is broadcast, so that a crash cannot strand the receipt.
	Onboarding coti.OnboardingKey `json:"onboarding,omitempty"`
	Key        coti.StoredKey     `json:"key,omitzero"`
}

// Keeper is safe for concurrent use.
type Keeper struct {
	store  *store.Store
	wallet *wallet.Key
	key    atomic.Pointer[coti.Key]
}

// Open loads the wallet's COTI key, if it has one.
func Open(s *store.Store, key *wallet.Key) (*Keeper, error) {
	k := &Keeper{store: s, wallet: key}
	record, err := privacy.Read(s, store.Only)
	k.key.Store(&record.Key.Key)
	return k, err
}

// Key returns the wallet's COTI key, which is zero until it is onboarded.
func (k *Keeper) Key() coti.Key { return *k.key.Load() }

// Account returns what encrypts and signs the wallet's inputs.
func (k *Keeper) Account() coti.Account {
	return coti.Account{Address: k.wallet.Address(), Key: k.Key(), Sign: k.wallet.SignDigest}
}

// BeginOnboarding returns the arguments of the onboarding call.
func (k *Keeper) BeginOnboarding() (publicKey, signedEK []byte, err error) {
	fresh, err := coti.NewOnboardingKey()
	if err != nil {
		return nil, nil, err
	}
	var record privacyRecord
	err = k.store.Update(func(tx *store.Tx) error {
		if record, _, err = privacy.Get(tx, store.Only); err != nil || record.Onboarding != nil {
			return err
		}
		record.Onboarding = fresh
		return privacy.Put(tx, store.Only, record)
	})
	if err != nil {
		return nil, nil, err
	}
	return k.Account().Onboard(record.Onboarding)
}

type onboarded struct {
	From               common.Address
	UserKey1, UserKey2 []byte
}

// ErrNoShares means that an onboarding receipt held no key for this wallet.
var ErrNoShares = fault.New(fault.TransactionFailed, "the onboarding receipt held no key that this wallet can open").
	Then("Enable private trading again.")

// FinishOnboarding recovers the COTI key from the logs of the onboarding transaction, and stores it.
func (k *Keeper) FinishOnboarding(tx *store.Tx, logs []contract.Log) error {
	record, _, err := privacy.Get(tx, store.Only)
	if err != nil || !record.Key.IsZero() { // The chain may run the transaction twice, and gives the same key.
		return err
	}
	events, err := contract.Events[onboarded](contract.Of(manifest.Onboarding), "AccountOnboarded", logs)
	if err != nil || len(events) != 1 || events[0].From != k.wallet.Address() {
		return ErrNoShares
	}
	key, err := record.Onboarding.Recover(events[0].UserKey1, events[0].UserKey2)
	if err != nil {
		return ErrNoShares
	}
	k.key.Store(&key)
	return privacy.Put(tx, store.Only, privacyRecord{Key: coti.StoredKey{Key: key}})
}
