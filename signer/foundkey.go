package signer

import (
	"cmp"

	"github.com/ethereum/go-ethereum/crypto"

	"chainwhisper/runtime/config"
	"chainwhisper/runtime/fault"
	"chainwhisper/signer/owner"
)

// FoundKey implements owner.Controls.
func (s *Signer) FoundKey() (owner.FoundKey, bool) {
	found, err := s.host.Network.Config.FindKey()
	if err != nil || found == nil || s.vault == nil {
		return owner.FoundKey{}, false
	}
	key, err := crypto.HexToECDSA(found.Reveal())
	if err != nil {
		return owner.FoundKey{}, false
	}
	return owner.FoundKey{
		Source: cmp.Or(found.File, "the variable CHAINWHISPER_SIGNER_PRIVATE_KEY"), Address: crypto.PubkeyToAddress(key.PublicKey), Removable: found.File != "",
	}, true
}

// RemoveFoundKey implements owner.Controls. It never removes the only copy of a key.
func (s *Signer) RemoveFoundKey() error {
	a, err := s.unlocked()
	if err != nil {
		return err
	}
	if shown, ok := s.FoundKey(); !ok || shown.Address != a.Key.Address() {
		return fault.New(fault.WalletMismatch, "the configuration holds no copy of this wallet's key")
	}
	found, err := s.foundKey()
	if err != nil {
		return err
	}
	return found.Remove()
}

func (s *Signer) foundKey() (*config.FoundKey, error) {
	found, err := s.host.Network.Config.FindKey()
	if err == nil && found == nil {
		err = fault.New(fault.ConfigurationRequired, "the configuration holds no key")
	}
	return found, err
}
