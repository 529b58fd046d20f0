package chain

import (
	"errors"
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core"
	"github.com/ethereum/go-ethereum/core/txpool"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/params"
)

// A node's default limits.
const (
	maxTransactionSize  = 128 << 10
	maxWaitingPerSender = 64
	replacementPercent  = 110
)

// pool holds the transactions that wait for a block, by sender and nonce.
type pool map[common.Address]map[uint64]*waiting

type waiting struct {
	tx   *types.Transaction
	from common.Address
}

func (p pool) put(from common.Address, tx *types.Transaction) {
	if p[from] == nil {
		p[from] = map[uint64]*waiting{}
	}
	p[from][tx.Nonce()] = &waiting{tx, from}
}

func (p pool) remove(w *waiting) {
	delete(p[w.from], w.tx.Nonce())
	if len(p[w.from]) == 0 {
		delete(p, w.from)
	}
}

func (p pool) find(hash common.Hash) *waiting {
	for _, byNonce := range p {
		for _, w := range byNonce {
			if w.tx.Hash() == hash {
				return w
			}
		}
	}
	return nil
}

// Send is eth_sendRawTransaction. Unless a fault slows mining, a transaction with
// the next nonce is mined before it returns.
func (c *Chain) Send(tx *types.Transaction) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.checkForm(tx); err != nil {
		return err
	}
	from, err := types.Sender(c.signer(), tx)
	if err != nil {
		return err
	}
	if err := c.checkSender(from, tx); err != nil {
		return err
	}
	c.pool.put(from, tx)
	c.mineIfDue()
	return nil
}

func (c *Chain) signer() types.Signer { return types.NewLondonSigner(c.config.ChainID) }

func (c *Chain) checkForm(tx *types.Transaction) error {
	fee := new(big.Int).Mul(tx.GasFeeCap(), new(big.Int).SetUint64(tx.Gas()))
	if ether := big.NewInt(params.Ether); fee.Cmp(ether) > 0 {
		return fmt.Errorf("tx fee (%s ether) exceeds the configured cap (1.00 ether)", new(big.Rat).SetFrac(fee, ether).FloatString(2))
	}
	if !tx.Protected() {
		return errors.New("only replay-protected (EIP-155) transactions allowed over RPC")
	}
	options := &txpool.ValidationOptions{
		Config: c.config, MaxSize: maxTransactionSize, MinTip: new(big.Int),
		Accept: 1<<types.LegacyTxType | 1<<types.AccessListTxType,
	}
	if !c.faults.NoBaseFee {
		options.Accept |= 1 << types.DynamicFeeTxType
	}
	return txpool.ValidateTransaction(tx, c.head().header, c.signer(), options)
}

func (c *Chain) checkSender(from common.Address, tx *types.Transaction) error {
	old := c.pool[from][tx.Nonce()]
	if old != nil && old.tx.Hash() == tx.Hash() {
		return txpool.ErrAlreadyKnown
	}
	if next := c.nonce(from); tx.Nonce() < next {
		return fmt.Errorf("%w: next nonce %d, tx nonce %d", core.ErrNonceTooLow, next, tx.Nonce())
	}
	if balance, cost := (view{c.world}).open().GetBalance(from).ToBig(), tx.Cost(); balance.Cmp(cost) < 0 {
		return fmt.Errorf("%w: balance %v, tx cost %v, overshot %v", core.ErrInsufficientFunds, balance, cost, new(big.Int).Sub(cost, balance))
	}
	if old == nil && len(c.pool[from]) >= maxWaitingPerSender {
		return txpool.ErrAccountLimitExceeded
	}
	if old != nil && (!outbids(tx.GasFeeCap(), old.tx.GasFeeCap()) || !outbids(tx.GasTipCap(), old.tx.GasTipCap())) {
		return txpool.ErrReplaceUnderpriced
	}
	return nil
}

func outbids(offer, old *big.Int) bool {
	least := new(big.Int).Mul(old, big.NewInt(replacementPercent))
	return offer.Cmp(old) > 0 && offer.Cmp(least.Quo(least, big.NewInt(100))) >= 0
}

// pendingNonce counts the waiting transactions that no gap holds back.
func (c *Chain) pendingNonce(from common.Address) uint64 {
	nonce := c.nonce(from)
	for c.pool[from][nonce] != nil {
		nonce++
	}
	return nonce
}

// nextReady returns the oldest transaction that has its sender's next nonce, pays the base fee and fits.
func (c *Chain) nextReady(gasLeft uint64) *waiting {
	var oldest *waiting
	for from, byNonce := range c.pool {
		w := byNonce[c.nonce(from)]
		if w == nil || w.tx.Gas() > gasLeft || w.tx.GasFeeCapIntCmp(c.faults.baseFee()) < 0 {
			continue
		}
		if oldest == nil || w.tx.Time().Before(oldest.tx.Time()) {
			oldest = w
		}
	}
	return oldest
}

func (c *Chain) drainPool(b *block) {
	for w := c.nextReady(blockGasLimit); w != nil; w = c.nextReady(blockGasLimit - b.header.GasUsed) {
		c.pool.remove(w)
		if message, err := core.TransactionToMessage(w.tx, c.signer(), b.header.BaseFee); err == nil {
			// One that its sender can no longer pay for is dropped, as by a real node.
			_, _ = c.include(b, w.tx, message)
		}
	}
}
