package market

import (
	"context"
	"errors"
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/sandbox/chain"
)

// network is a chain as the scripted traders reach it.
type network struct {
	chain *chain.Chain
	node  *node.Client
}

func connect(c *chain.Chain) network { return network{c, node.Over(c.Connect())} }

// trader is a scripted wallet. Its key follows from its name, and is worth nothing anywhere.
type trader struct {
	network
	coti.Account
}

func (n network) trader(role string, number int) trader {
	key := crypto.ToECDSAUnsafe(crypto.Keccak256(fmt.Appendf(nil, "ChainWhisper sandbox %s %d", role, number)))
	address := crypto.PubkeyToAddress(key.PublicKey)
	raw := n.chain.UserKey(address)
	privacyKey, _ := coti.NewKey(raw[:]) // The chain's keys have the right length.
	return trader{n, coti.Account{Address: address, Key: privacyKey, Sign: coti.SignWith(key)}}
}

// calls returns what carries the intents out, after what gives the trader all that they spend.
func (t trader) calls(ctx context.Context, intents ...action.Intent) ([]chain.Call, error) {
	for i := range intents {
		intents[i].Wallet, intents[i].AgentProvided = t.Address, true
	}
	facts, err := action.Gather(ctx, t.node, intents, nil)
	if err != nil {
		return nil, err
	}
	// The funds come in the same block, so the recipes are told that there are enough.
	for _, holding := range facts.Holdings {
		holding.Balance = action.Reading{Public: new(big.Int).Lsh(big.NewInt(1), 255)}
	}
	parts, err := action.Build(action.Pin(intents, facts), facts, t.chain.Now(), &action.Private{Account: t.Account})
	if err != nil {
		return nil, err
	}
	var costs []action.Leg
	var mints, steps []chain.Call
	for _, part := range parts {
		costs = action.Sum(costs, append(part.Effects.Spends, action.Leg{Asset: manifest.COTI(), Amount: part.Effects.Fee}))
		for _, step := range part.Steps {
			steps = append(steps, chain.Call{From: t.Address, To: step.To, Value: step.Value, Data: step.Data})
		}
	}
	for _, cost := range costs {
		mints = append(mints, chain.Mint(cost.Asset, t.Address, cost.Amount))
	}
	return append(mints, steps...), nil
}

// do mines all of the intents in one block, or none, and returns the last call's receipt.
func (t trader) do(ctx context.Context, intents ...action.Intent) (*types.Receipt, error) {
	calls, err := t.calls(ctx, intents...)
	if err != nil {
		return nil, err
	}
	receipts, err := t.chain.Transact(calls...)
	if err != nil {
		return nil, err
	}
	return receipts[len(receipts)-1], nil
}

// unlessRefused drops a recipe's or a contract's refusal: the user may always get to an order first.
func unlessRefused(err error) error {
	_, reverted := errors.AsType[*chain.Revert](err)
	if refusal, worded := errors.AsType[*fault.Error](err); reverted || worded && refusal.Code != fault.Provider {
		return nil
	}
	return err
}

// oneOff is the intent of a public order for size of base, so many basis points from the fair
// rate: an offer above it, or a bid below.
func oneOff(base, counter *manifest.Asset, size *big.Int, fair *big.Rat, offsetBps int64) action.Intent {
	cost := converted(size, shifted(fair, offsetBps))
	if offsetBps < 0 {
		base, size, counter, cost = counter, cost, base, size
	}
	return action.Intent{
		Kind: action.CreateTrade, Access: order.Public, Offer: base, Request: counter,
		Amounts: map[string]*big.Int{action.OfferAmount: size, action.RequestAmount: cost},
	}
}
