package chain

import (
	"crypto/rand"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/trie"
)

const (
	blockGasLimit = 120_000_000
	// idleBlockTime keeps the latest block's time fresh, so that calls see orders expire.
	idleBlockTime = 5 * time.Second
	// recentBlocks is how far back state can be read, as on a node with no archive.
	recentBlocks = 128
	// largestUndo keeps a block of thousands of seeded orders from being held in memory twice.
	largestUndo = 100_000
)

type block struct {
	header       *types.Header
	hash         common.Hash
	transactions []*inclusion
	// overwritten is nil once the state before this block is forgotten.
	overwritten *world
	// final marks a block of the sandbox's own calls, which a reorganisation would lose.
	final bool
}

func (b *block) number() uint64 { return b.header.Number.Uint64() }

// inclusion is a mined transaction.
type inclusion struct {
	tx                     *types.Transaction
	from                   common.Address
	block                  *block
	index                  uint
	logs                   []*types.Log
	failed                 bool
	gasUsed, cumulativeGas uint64
	gasPrice               *big.Int
}

func (in *inclusion) receipt() *types.Receipt {
	receipt := &types.Receipt{
		Type: in.tx.Type(), TxHash: in.tx.Hash(), Logs: append([]*types.Log{}, in.logs...),
		GasUsed: in.gasUsed, CumulativeGasUsed: in.cumulativeGas, EffectiveGasPrice: in.gasPrice,
		BlockHash: in.block.hash, BlockNumber: in.block.header.Number, TransactionIndex: in.index,
	}
	if !in.failed {
		receipt.Status = types.ReceiptStatusSuccessful
	}
	if in.tx.To() == nil {
		receipt.ContractAddress = crypto.CreateAddress(in.from, in.tx.Nonce())
	}
	receipt.Bloom = types.CreateBloom(receipt)
	return receipt
}

func (c *Chain) head() *block { return c.blocks[len(c.blocks)-1] }

// begin opens the next block. Several blocks may share a second, so that time keeps to the clock.
func (c *Chain) begin() *block {
	header := &types.Header{
		Number: big.NewInt(int64(len(c.blocks))), Time: uint64(c.now().Unix()),
		GasLimit: blockGasLimit, BaseFee: c.faults.baseFee(), Difficulty: big.NewInt(1), Coinbase: Operator,
		UncleHash: types.EmptyUncleHash, ReceiptHash: types.EmptyReceiptsHash,
	}
	// There is no state trie. A random root gives a replaced block another hash.
	_, _ = rand.Read(header.Root[:])
	if len(c.blocks) > 0 {
		header.ParentHash = c.head().hash
		header.Time = max(header.Time, c.head().header.Time)
	}
	return &block{header: header, overwritten: newWorld()}
}

// seal makes a block the head.
func (c *Chain) seal(b *block) {
	var transactions types.Transactions
	all := new(types.Receipt)
	for _, in := range b.transactions {
		transactions = append(transactions, in.tx)
		all.Logs = append(all.Logs, in.logs...)
	}
	b.header.TxHash = types.DeriveSha(transactions, trie.NewStackTrie(nil))
	b.header.Bloom = types.CreateBloom(all)
	b.hash = b.header.Hash()

	var position uint
	for _, in := range b.transactions {
		c.included[in.tx.Hash()] = in
		for _, log := range in.logs {
			log.BlockNumber, log.BlockHash, log.BlockTimestamp = b.number(), b.hash, b.header.Time
			log.TxHash, log.TxIndex, log.Index = in.tx.Hash(), in.index, position
			position++
		}
	}
	c.blocks = append(c.blocks, b)
	c.byHash[b.hash] = b
	c.minedAt = time.Now()

	if len(b.overwritten.accounts)+len(b.overwritten.storage) > largestUndo {
		b.overwritten = nil
	}
	if old := len(c.blocks) - 1 - recentBlocks; old >= 0 {
		c.blocks[old].overwritten = nil
	}
}

// mine makes a block of the sandbox's own changes, or leaves the chain as it was.
func (c *Chain) mine(fill func(*block) error) error {
	b := c.begin()
	b.final = true
	if err := fill(b); err != nil {
		c.world.restore(b.overwritten)
		return err
	}
	c.seal(b)
	return nil
}

// Mine makes a block of the waiting transactions, even while mining is held.
func (c *Chain) Mine() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.minePool()
}

func (c *Chain) minePool() {
	if head := c.head(); !head.final && len(head.transactions) > 0 && c.faults.strikes(c.faults.Reorganise) {
		c.replaceFrom(head, false)
	}
	b := c.begin()
	c.drainPool(b)
	c.seal(b)
}

// tick mines the block that is due, if there is one.
func (c *Chain) tick() {
	c.mu.RLock()
	due := c.due()
	c.mu.RUnlock()
	if due {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.mineIfDue()
	}
}

func (c *Chain) mineIfDue() {
	if c.due() {
		c.minePool()
	}
}

func (c *Chain) due() bool {
	switch {
	case c.faults.HoldMining:
		return false
	case c.faults.BlockTime > 0:
		return time.Since(c.minedAt) >= c.faults.BlockTime
	}
	return time.Since(c.minedAt) >= idleBlockTime || c.nextReady(blockGasLimit) != nil
}

// Reorganise replaces the newest block that holds transactions, and any after it, with empty ones.
// Its transactions go back to the pool, or with drop are forgotten.
func (c *Chain) Reorganise(drop bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, b := range slices.Backward(c.blocks) {
		if b.final || b.overwritten == nil {
			break
		}
		if len(b.transactions) > 0 {
			c.replaceFrom(b, drop)
			return nil
		}
	}
	return errors.New("no signed transaction was mined lately and since the last control")
}

// replaceFrom undoes a block that only empty ones follow, and mines empty blocks up to the same height.
func (c *Chain) replaceFrom(b *block, drop bool) {
	c.world.restore(b.overwritten)
	for _, in := range b.transactions {
		delete(c.included, in.tx.Hash())
		if !drop {
			c.pool.put(in.from, in.tx)
		}
	}
	replaced := slices.Clone(c.blocks[b.number():])
	c.blocks = c.blocks[:b.number()]
	for _, old := range replaced {
		delete(c.byHash, old.hash)
		c.seal(c.begin())
	}
}

// stateAfter returns the state that a recent block left.
func (c *Chain) stateAfter(b *block) (view, error) {
	var state view
	for _, later := range c.blocks[b.number()+1:] {
		if later.overwritten == nil {
			return nil, fmt.Errorf("missing trie node %x (path )", b.header.Root)
		}
		state = append(state, later.overwritten)
	}
	return append(state, c.world), nil
}
