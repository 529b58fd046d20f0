package hidden

import (
	"errors"
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
)

// ReadBalance queues the wallet's balance of a private token, decrypted. The result fails
// with coti.ErrWrongKey if the token encrypts it for another key.
func ReadBalance(b *node.Batch, asset *manifest.Asset, wallet common.Address, key coti.Key) node.Result[*big.Int] {
	const word = common.HashLength
	data, packErr := contract.Token(asset).Pack("balanceOf", wallet)
	call := node.Call(b, node.Message{To: asset.Address, Data: data})
	return node.Derive(b, func() (*big.Int, error) {
		answer, err := call.Get()
		switch {
		case err != nil || packErr != nil:
			return nil, errors.Join(err, packErr)
		case len(answer) == word: // The older, 64-bit tokens answer with one word.
			return key.Decrypt64(new(big.Int).SetBytes(answer))
		case len(answer) == 2*word:
			return key.DecryptAmount(coti.CT{CiphertextHigh: new(big.Int).SetBytes(answer[:word]), CiphertextLow: new(big.Int).SetBytes(answer[word:])})
		}
		return nil, node.Unreadable(errors.New("a balance of an unknown length"))
	})
}
