package chain

import (
	"sync"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/state"
	"github.com/ethereum/go-ethereum/core/tracing"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/holiman/uint256"
)

type account struct {
	nonce    uint64
	balance  uint256.Int
	code     []byte
	codeHash common.Hash
}

type slot struct {
	contract common.Address
	key      common.Hash
}

// world is a flat state with no trie, since nobody asks the sandbox for proofs. The same type
// holds the values that a block overwrote, where a nil account is one that did not exist.
type world struct {
	accounts map[common.Address]*account
	storage  map[slot]common.Hash
}

func newWorld() *world {
	return &world{map[common.Address]*account{}, map[slot]common.Hash{}}
}

func (w *world) setAccount(address common.Address, a *account) {
	if a == nil {
		delete(w.accounts, address)
		return
	}
	w.accounts[address] = a
}

func (w *world) setSlot(s slot, value common.Hash) {
	if value == (common.Hash{}) {
		delete(w.storage, s)
		return
	}
	w.storage[s] = value
}

// restore undoes a block.
func (w *world) restore(overwritten *world) {
	for address, a := range overwritten.accounts {
		w.setAccount(address, a)
	}
	for s, value := range overwritten.storage {
		w.setSlot(s, value)
	}
}

// view is the state after some block: what each later block overwrote, oldest first, then the present.
// It is go-ethereum's state.Reader.
type view []*world

func (v view) account(address common.Address) *account {
	for _, w := range v {
		if a, known := w.accounts[address]; known {
			return a
		}
	}
	return nil
}

func (v view) Account(address common.Address) (*types.StateAccount, error) {
	a := v.account(address)
	if a == nil {
		return nil, nil
	}
	return &types.StateAccount{Nonce: a.nonce, Balance: a.balance.Clone(), Root: types.EmptyRootHash, CodeHash: a.codeHash[:]}, nil
}

func (v view) Storage(contract common.Address, key common.Hash) (common.Hash, error) {
	for _, w := range v {
		if value, known := w.storage[slot{contract, key}]; known {
			return value, nil
		}
	}
	return common.Hash{}, nil
}

func (v view) Code(address common.Address, _ common.Hash) []byte {
	if a := v.account(address); a != nil {
		return a.code
	}
	return nil
}

func (v view) CodeSize(address common.Address, hash common.Hash) int {
	return len(v.Code(address, hash))
}

func (v view) Has(address common.Address, hash common.Hash) bool {
	return v.CodeSize(address, hash) > 0
}

// unusedDatabase satisfies StateDB, which touches its database only to commit.
var unusedDatabase = sync.OnceValue(state.NewDatabaseForTesting)

// open returns a scratch state on top of the view.
func (v view) open() *state.StateDB {
	db, _ := state.NewWithReader(types.EmptyRootHash, unusedDatabase(), v) // It has no way to fail.
	return db
}

// draft is a scratch state that remembers what was written to it.
type draft struct {
	*state.StateDB
	accounts map[common.Address]bool
	slots    map[slot]bool
}

func (w *world) draft() *draft {
	return &draft{view{w}.open(), map[common.Address]bool{}, map[slot]bool{}}
}

func (d *draft) SetState(contract common.Address, key, value common.Hash) common.Hash {
	d.slots[slot{contract, key}] = true
	return d.StateDB.SetState(contract, key, value)
}

func (d *draft) AddBalance(address common.Address, amount *uint256.Int, reason tracing.BalanceChangeReason) uint256.Int {
	d.accounts[address] = true
	return d.StateDB.AddBalance(address, amount, reason)
}

func (d *draft) SubBalance(address common.Address, amount *uint256.Int, reason tracing.BalanceChangeReason) uint256.Int {
	d.accounts[address] = true
	return d.StateDB.SubBalance(address, amount, reason)
}

func (d *draft) SetNonce(address common.Address, nonce uint64, reason tracing.NonceChangeReason) {
	d.accounts[address] = true
	d.StateDB.SetNonce(address, nonce, reason)
}

func (d *draft) SetCode(address common.Address, code []byte, reason tracing.CodeChangeReason) []byte {
	d.accounts[address] = true
	return d.StateDB.SetCode(address, code, reason)
}

// commit writes a draft to the world, and keeps in overwritten the first value that each entry had.
func (w *world) commit(d *draft, overwritten *world) {
	for address := range d.accounts {
		if _, kept := overwritten.accounts[address]; !kept {
			overwritten.accounts[address] = w.accounts[address]
		}
		var next *account
		if !d.Empty(address) && !d.HasSelfDestructed(address) {
			next = &account{d.GetNonce(address), *d.GetBalance(address), d.GetCode(address), d.GetCodeHash(address)}
		}
		w.setAccount(address, next)
	}
	for s := range d.slots {
		if _, kept := overwritten.storage[s]; !kept {
			overwritten.storage[s] = w.storage[s]
		}
		w.setSlot(s, d.GetState(s.contract, s.key))
	}
}
