package mpc

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/tracing"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/params"
)

// mark says that a contract may give this cell to OnBoard.
type mark struct {
	contract common.Address
	cell     common.Hash
}

// markedState follows authentic ciphertexts into and out of storage. Like the real node it copies
// such a slot to a shadow account, so that the mark lasts, and reverts, with the state.
// Within one transaction a mark belongs to the contract, where the real node's belongs to the call frame.
type markedState struct {
	vm.StateDB
	// following is false where OnBoard checks nothing, which spares reads the second lookup.
	following bool
	authentic map[mark]bool
	shadows   map[common.Address]common.Address
}

func newMarkedState(db vm.StateDB, following bool) *markedState {
	return &markedState{db, following, map[mark]bool{}, map[common.Address]common.Address{}}
}

func (s *markedState) shadow(contract common.Address) common.Address {
	shadow, known := s.shadows[contract]
	if !known {
		shadow = crypto.CreateAddress(contract, 0)
		s.shadows[contract] = shadow
	}
	return shadow
}

func (s *markedState) GetState(contract common.Address, slot common.Hash) common.Hash {
	value := s.StateDB.GetState(contract, slot)
	if s.following && value != (common.Hash{}) && s.StateDB.GetState(s.shadow(contract), slot) == value {
		s.authentic[mark{contract, value}] = true
	}
	return value
}

func (s *markedState) SetState(contract common.Address, slot, value common.Hash) common.Hash {
	shadow := s.shadow(contract)
	if s.authentic[mark{contract, value}] {
		// An account with storage alone counts as empty, and would be pruned.
		s.SetNonce(shadow, 1, tracing.NonceChangeUnspecified)
		s.StateDB.SetState(shadow, slot, value)
	} else if s.StateDB.GetState(shadow, slot) != (common.Hash{}) {
		s.StateDB.SetState(shadow, slot, common.Hash{})
	}
	return s.StateDB.SetState(contract, slot, value)
}

// Prepare warms the precompile's address, like the others'.
func (s *markedState) Prepare(rules params.Rules, sender, coinbase common.Address, to *common.Address, precompiles []common.Address, list types.AccessList) {
	s.StateDB.Prepare(rules, sender, coinbase, to, append(slices.Clip(precompiles), Address), list)
}
