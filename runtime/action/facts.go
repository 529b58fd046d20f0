package action

import (
	"context"
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/portal"
)

// MaxParts is the most intents that one plan may hold.
const MaxParts = 100

// Facts is what the recipes need to know of the chain, for one wallet at one block.
// Anyone can read all of it from the chain.
type Facts struct {
	Head   node.Head                `json:"head"`
	Orders map[order.ID]*OrderFacts `json:"orders,omitempty"`
	Fees   map[manifest.Key]*Fee    `json:"fees,omitempty"`
	// Holdings is keyed by symbol, and Bridges by pair, direction and amount.
	Holdings map[string]*Holding       `json:"holdings,omitempty"`
	Bridges  map[string]*portal.Status `json:"bridges,omitempty"`
}

// OrderFacts is an order, and as much else about it as its intent needs.
type OrderFacts struct {
	Order *order.Order `json:"order"`
	// Parent is the order that a counter would close.
	Parent *OrderFacts `json:"parent,omitempty"`
	// PaidBefore is the wallet's total so far, where the fill policy counts it.
	PaidBefore *big.Int `json:"paidBefore,omitempty"`
	// TrustsDirect says whether the order's escrow lets a direct counter close it.
	TrustsDirect bool `json:"trustsDirect,omitempty"`
	// DefaultMinFillBps is the minimum that an edit gives a legacy order.
	DefaultMinFillBps uint16  `json:"defaultMinFillBps,omitempty"`
	Sealed            *Sealed `json:"sealed,omitempty"`
	// Inventory is the maker's copy of a hidden order's: the offer, or the base and the quote.
	Inventory []coti.CT `json:"inventory,omitempty"`
}

// Fee is an escrow's flat fee in wei of COTI.
type Fee struct {
	Amount    *big.Int       `json:"amount"`
	Recipient common.Address `json:"recipient"`
	// FreeEdits is set when the standard escrow charges nothing for an edit.
	FreeEdits bool `json:"freeEdits,omitempty"`
}

// Holding is the wallet's balance of one asset, and its allowances.
type Holding struct {
	Balance Reading `json:"balance"`
	// EncryptedFor is the address whose key a private token uses for the wallet; zero is its own.
	EncryptedFor common.Address          `json:"encryptedFor,omitzero"`
	Allowances   map[manifest.Key]*Grant `json:"allowances,omitempty"`
}

// Grant is what one contract may take of a holding.
type Grant struct {
	Reading
	// EncryptedFor is zero until an escrow's owner enables the private token on it.
	EncryptedFor common.Address `json:"encryptedFor,omitzero"`
}

// Reading is an amount as its token stores it: one of the two is set.
type Reading struct {
	Public    *big.Int `json:"public,omitempty"`
	Encrypted *coti.CT `json:"encrypted,omitempty"`
}

// Open returns the amount, decrypting it if it is private.
func (r Reading) Open(key coti.Key) (*big.Int, error) {
	switch {
	case r.Encrypted != nil:
		return key.DecryptAllowance(*r.Encrypted)
	case r.Public == nil:
		return nil, incompleteFacts()
	}
	return r.Public, nil
}

func incompleteFacts() error {
	return fault.New(fault.InvalidInput, "the chain facts lack something that the plan needs").Then(prepareAgain)
}

// Gather reads the facts of a plan in one batch; only a direct order's creating transaction
// takes more requests. also, if not nil, queues the caller's own reads ahead of them.
func Gather(ctx context.Context, client *node.Client, intents []Intent, also func(*node.Batch)) (*Facts, error) {
	if err := checkPlan(intents); err != nil {
		return nil, err
	}
	f := &Facts{
		Orders: map[order.ID]*OrderFacts{}, Fees: map[manifest.Key]*Fee{},
		Holdings: map[string]*Holding{}, Bridges: map[string]*portal.Status{},
	}
	head, err := client.Read(ctx, func(b *node.Batch) {
		if also != nil {
			also(b)
		}
		for _, in := range intents {
			f.queue(b, in)
		}
	})
	if err != nil {
		return nil, err
	}
	f.Head = head
	for _, in := range intents {
		if known := f.Orders[in.OrderID()]; in.Kind.Has(Takes) && known.Sealed != nil && known.Order.Status == order.Open {
			if err := known.Sealed.FindDeposit(ctx, client, head, known.Order); err != nil {
				return nil, err
			}
		}
	}
	return f, nil
}

// checkPlan refuses intents that cannot be one plan.
func checkPlan(intents []Intent) error {
	if len(intents) == 0 || len(intents) > MaxParts {
		return fault.New(fault.InvalidInput, "a plan must have 1 to %d parts", MaxParts)
	}
	seen := map[order.ID]bool{}
	for _, in := range intents {
		if err := in.checkShape(); err != nil {
			return err
		}
		id := in.OrderID()
		switch {
		case in.Wallet == (common.Address{}) || in.Wallet != intents[0].Wallet:
			return fault.Invalid("wallet", "every part of a plan must name the same wallet")
		case len(intents) > 1 && len(in.Prompts()) > 0:
			return fault.New(fault.Unsupported, "an action whose amounts the owner types cannot be part of a batch").
				Then("Execute it by itself, or prepare it with privateAmountMode agent-provided.")
		case seen[id]:
			return fault.New(fault.Unsupported, "two parts act on %s, and the first would change what the second saw", id).
				Then("Execute the first, then prepare the second again.")
		}
		seen[id] = !id.IsZero()
	}
	return nil
}

// queue chooses its reads by the intent's copy of the order; Build refuses a false copy.
func (f *Facts) queue(b *node.Batch, in Intent) {
	if id := in.OrderID(); in.Order != nil {
		f.Orders[id] = &OrderFacts{}
		order.Read(b, id).Into(&f.Orders[id].Order)
	}
	if read := kinds[in.Kind].read; read != nil {
		read(b, in, f)
	}
	if in.opens() {
		f.Fees[in.target()] = queueFee(b, in.target())
	}
	f.queueHolding(b, in.Wallet, manifest.COTI())
	for _, asset := range in.Spendable() {
		if asset.IsNative() || !asset.Tradable() {
			continue
		}
		allowance, spender := &Grant{}, in.target()
		f.queueHolding(b, in.Wallet, asset).Allowances[spender] = allowance
		ReadAllowance(b, in.Wallet, asset, spender).Into(&allowance.Reading)
		if (Allowance{asset, spender}).needsEnabling() {
			readEncryptedFor(b, asset, spender.Address()).Into(&allowance.EncryptedFor)
		}
	}
}

func readOwnDeposit(b *node.Batch, in Intent, f *Facts) {
	if seen := in.Order; seen.Maker == in.Wallet {
		f.Orders[seen.ID].queueDeposit(b, in.Wallet, seen.ID, seen.Hidden())
	}
}

// queueDeposit reads what tells the maker how much an order holds, where its view does not.
func (f *OrderFacts) queueDeposit(b *node.Batch, maker common.Address, id order.ID, hidden bool) {
	if hidden {
		read := order.ReadSummary(b, id, maker, maker)
		b.After(func() error {
			summary, err := unlessReverted(read) // The escrow may keep no copy for the wallet.
			f.Inventory = summary.Inventory
			return err
		})
	}
	if id.Escrow == manifest.DirectEscrow {
		ReadSealed(b, maker, id).Into(&f.Sealed)
	}
}

func queueFee(b *node.Batch, escrow manifest.Key) *Fee {
	fee, c := &Fee{}, contract.Of(escrow)
	node.View[*big.Int](b, c, "feeAmount").Into(&fee.Amount)
	node.View[common.Address](b, c, "feeRecipient").Into(&fee.Recipient)
	if escrow == manifest.StandardEscrow {
		charged := node.View[bool](b, c, "chargeFeeOnEdit")
		mapped(b, charged, func(onEdit bool) bool { return !onEdit }).Into(&fee.FreeEdits)
	}
	return fee
}

// of returns what an action of this kind costs.
func (f *Fee) of(kind Kind) *big.Int {
	if kind.Has(Edits) && f.FreeEdits {
		return new(big.Int)
	}
	return f.Amount
}

func (f *Facts) queueHolding(b *node.Batch, wallet common.Address, asset *manifest.Asset) *Holding {
	if known, ok := f.Holdings[asset.Symbol]; ok {
		return known
	}
	holding := &Holding{Allowances: map[manifest.Key]*Grant{}}
	f.Holdings[asset.Symbol] = holding
	if asset.IsPrivate() {
		holding.Balance.Encrypted = &coti.CT{}
		node.View[coti.CT](b, contract.Token(asset), "balanceOf", wallet).Into(holding.Balance.Encrypted)
		readEncryptedFor(b, asset, wallet).Into(&holding.EncryptedFor)
	} else {
		node.PublicBalance(b, asset, wallet).Into(&holding.Balance.Public)
	}
	return holding
}

func readEncryptedFor(b *node.Batch, asset *manifest.Asset, account common.Address) node.Result[common.Address] {
	return node.View[common.Address](b, contract.Token(asset), "accountEncryptionAddress", account)
}

// ReadAllowance queues what a contract may take of the wallet's token.
func ReadAllowance(b *node.Batch, wallet common.Address, asset *manifest.Asset, spender manifest.Key) node.Result[Reading] {
	token := contract.Token(asset)
	if asset.IsPrivate() {
		copies := node.View[coti.Allowance](b, token, "allowance", wallet, spender.Address())
		return mapped(b, copies, func(a coti.Allowance) Reading { return Reading{Encrypted: &a.OwnerCiphertext} })
	}
	plain := node.View[*big.Int](b, token, "allowance", wallet, spender.Address())
	return mapped(b, plain, func(units *big.Int) Reading { return Reading{Public: units} })
}

// mapped passes a result's value through to.
func mapped[A, B any](b *node.Batch, from node.Result[A], to func(A) B) node.Result[B] {
	return node.Derive(b, func() (B, error) {
		value, err := from.Get()
		return to(value), err
	})
}

// unlessReverted reads a getter that reverts when it has nothing for the caller.
func unlessReverted[T any](result node.Result[T]) (T, error) {
	value, err := result.Get()
	if _, reverted := node.Reverted(err); reverted {
		var nothing T
		return nothing, nil
	}
	return value, err
}
