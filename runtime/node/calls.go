package node

import (
	"errors"
	"math/big"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/manifest"
)

// Message is a call or a transaction to simulate.
type Message struct {
	From  common.Address `json:"from,omitzero"`
	To    common.Address `json:"to"`
	Value *hexutil.Big   `json:"value,omitempty"`
	Data  hexutil.Bytes  `json:"data"`
}

// Call queues an eth_call and returns its bytes.
func Call(b *Batch, message Message) Result[[]byte] {
	return bytesOf(queue[hexutil.Bytes](b, "eth_call", true, message))
}

// View queues a view function. T is as for contract.Unpack.
func View[T any](b *Batch, c contract.Contract, method string, args ...any) Result[T] {
	return ViewAs[T](b, common.Address{}, c, method, args...)
}

// ViewAs queues a view function that answers for its caller.
func ViewAs[T any](b *Batch, from common.Address, c contract.Contract, method string, args ...any) Result[T] {
	return view(b, from, c, method, args, func(answer []byte) (T, error) { return contract.Unpack[T](c.Interface, method, answer) })
}

// Values queues a view function whose results are wanted by position, as the ABI types them.
func Values(b *Batch, c contract.Contract, method string, args ...any) Result[[]any] {
	return view(b, common.Address{}, c, method, args, func(answer []byte) ([]any, error) { return c.ABI().Unpack(method, answer) })
}

func view[T any](b *Batch, from common.Address, c contract.Contract, method string, args []any, decode func([]byte) (T, error)) Result[T] {
	data, err := c.Pack(method, args...)
	if err != nil {
		return Derive(b, func() (none T, _ error) { return none, err })
	}
	return Convert(Call(b, Message{From: from, To: c.Address, Data: data}), decode)
}

// Code queues a read of a contract's runtime code.
func Code(b *Batch, address common.Address) Result[[]byte] {
	return bytesOf(queue[hexutil.Bytes](b, "eth_getCode", true, address))
}

// CodeHash queues the hash of a contract's runtime code. It is worked out once, however many ask.
func CodeHash(b *Batch, address common.Address) Result[common.Hash] {
	c, code := b.add("eth_getCode", true, address), Code(b, address)
	return Derive(b, func() (common.Hash, error) {
		if c.hash == (common.Hash{}) {
			bytes, err := code.Get()
			if err != nil {
				return common.Hash{}, err
			}
			c.hash = crypto.Keccak256Hash(bytes)
		}
		return c.hash, nil
	})
}

// Balance queues a read of an account's native COTI.
func Balance(b *Batch, account common.Address) Result[*big.Int] {
	return bigOf(queue[hexutil.Big](b, "eth_getBalance", true, account))
}

// PublicBalance queues what an account holds of native COTI or of a public token.
func PublicBalance(b *Batch, asset *manifest.Asset, account common.Address) Result[*big.Int] {
	if asset.IsNative() {
		return Balance(b, account)
	}
	return View[*big.Int](b, contract.Token(asset), "balanceOf", account)
}

// ChainID queues a read of the chain's id.
func ChainID(b *Batch) Result[uint64] { return uintOf(queue[hexutil.Uint64](b, "eth_chainId", false)) }

// BlockNumber queues a read of the newest block's number.
func BlockNumber(b *Batch) Result[uint64] {
	return uintOf(queue[hexutil.Uint64](b, "eth_blockNumber", false))
}

// GasPrice queues a read of the price that the node suggests.
func GasPrice(b *Batch) Result[*big.Int] { return bigOf(queue[hexutil.Big](b, "eth_gasPrice", false)) }

// EstimateGas queues a simulation. It is the only one that COTI runs for private tokens.
func EstimateGas(b *Batch, message Message) Result[uint64] {
	return uintOf(queue[hexutil.Uint64](b, "eth_estimateGas", false, message))
}

// MinedNonce queues a count of the account's mined transactions.
func MinedNonce(b *Batch, account common.Address) Result[uint64] {
	return uintOf(queue[hexutil.Uint64](b, "eth_getTransactionCount", true, account))
}

// PendingNonce queues a count that includes transactions waiting at the node.
func PendingNonce(b *Batch, account common.Address) Result[uint64] {
	return uintOf(queue[hexutil.Uint64](b, "eth_getTransactionCount", false, account, "pending"))
}

// Broadcast queues a signed transaction. Sending the same bytes again is harmless.
func Broadcast(b *Batch, signed []byte) Result[common.Hash] {
	return queue[common.Hash](b, "eth_sendRawTransaction", false, hexutil.Bytes(signed))
}

// Block queues a read of one block's number, hash and time.
func Block(b *Batch, number uint64) Result[Head] { return header(b, hexutil.EncodeUint64(number)) }

func header(b *Batch, block string) Result[Head] {
	type wire struct {
		Number    hexutil.Uint64 `json:"number"`
		Hash      common.Hash    `json:"hash"`
		Timestamp hexutil.Uint64 `json:"timestamp"`
	}
	const year9999 = 253402300799
	return Convert(queue[wire](b, "eth_getBlockByNumber", false, block, false), func(w wire) (Head, error) {
		if w.Hash == (common.Hash{}) || w.Timestamp > year9999 || block != latest && block != w.Number.String() {
			return Head{}, errors.New("no such block")
		}
		return Head{uint64(w.Number), w.Hash, time.Unix(int64(w.Timestamp), 0).UTC()}, nil
	})
}

// Receipt is a mined transaction's outcome.
type Receipt struct {
	TxHash      common.Hash     `json:"transactionHash"`
	BlockNumber hexutil.Uint64  `json:"blockNumber"`
	BlockHash   common.Hash     `json:"blockHash"`
	Status      *hexutil.Uint64 `json:"status"`
	GasUsed     hexutil.Uint64  `json:"gasUsed"`
	Logs        []contract.Log  `json:"logs"`
}

// Succeeded reports whether the transaction did not revert.
func (r *Receipt) Succeeded() bool { return *r.Status == 1 }

// ReceiptOf queues a read of a transaction's receipt, which is nil until it is mined.
func ReceiptOf(b *Batch, hash common.Hash) Result[*Receipt] {
	return Convert(queue[*Receipt](b, "eth_getTransactionReceipt", false, hash), func(r *Receipt) (*Receipt, error) {
		if r != nil && (r.TxHash != hash || r.Status == nil || *r.Status > 1 || r.BlockNumber == 0) {
			return nil, errors.New("not this transaction's receipt")
		}
		return r, nil
	})
}

// Transaction is what a transaction asked for, as the node tells it.
type Transaction struct {
	Hash     common.Hash    `json:"hash"`
	From     common.Address `json:"from"`
	To       common.Address `json:"to"`
	Nonce    hexutil.Uint64 `json:"nonce"`
	Value    hexutil.Big    `json:"value"`
	GasPrice hexutil.Big    `json:"gasPrice"`
	Input    hexutil.Bytes  `json:"input"`
}

// TransactionOf queues a read of a transaction, which is nil if the node does not know it.
func TransactionOf(b *Batch, hash common.Hash) Result[*Transaction] {
	return Convert(queue[*Transaction](b, "eth_getTransactionByHash", false, hash), func(t *Transaction) (*Transaction, error) {
		if t != nil && t.Hash != hash {
			return nil, errors.New("another transaction")
		}
		return t, nil
	})
}

func bytesOf(r Result[hexutil.Bytes]) Result[[]byte] {
	return Convert(r, func(v hexutil.Bytes) ([]byte, error) { return v, nil })
}

func bigOf(r Result[hexutil.Big]) Result[*big.Int] {
	return Convert(r, func(v hexutil.Big) (*big.Int, error) { return v.ToInt(), nil })
}

func uintOf(r Result[hexutil.Uint64]) Result[uint64] {
	return Convert(r, func(v hexutil.Uint64) (uint64, error) { return uint64(v), nil })
}
