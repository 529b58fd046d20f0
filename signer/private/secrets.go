package private

import (
	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/secret"
	"chainwhisper/signer/store"
)

// secrets holds access secrets by order handle.
const secrets = store.Table[Held]("secrets")

// Held is an order's access secret, and how the wallet came by it.
type Held struct {
	Secret secret.Stored `json:"secret"`
	// Operation is the hash of our operation that drew the secret; it is zero for a received one.
	Operation common.Hash `json:"operation,omitzero"`
	// Agent is the one whose operation that was.
	Agent string `json:"agent,omitempty"`
}

// Keep binds a secret to an order. The first binding stays.
func Keep(tx *store.Tx, id order.ID, held Held) error {
	if _, found, err := secrets.Get(tx, id.String()); found || err != nil {
		return err
	}
	return secrets.Put(tx, id.String(), held)
}

// Inputs returns what the recipes of these intents may use, apart from typed amounts.
func (k *Keeper) Inputs(intents []action.Intent) (*action.Private, error) {
	inputs := &action.Private{Account: k.Account(), Secrets: map[order.ID]secret.Secret{}}
	return inputs, k.store.View(func(tx *store.Tx) error {
		for _, intent := range intents {
			id := intent.OrderID()
			if id.IsZero() {
				continue
			}
			held, found, err := secrets.Get(tx, id.String())
			if err != nil {
				return err
			}
			if found {
				inputs.Secrets[id] = held.Secret.Secret
			}
		}
		return nil
	})
}
