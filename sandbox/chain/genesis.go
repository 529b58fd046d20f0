package chain

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/tracing"
	"github.com/holiman/uint256"

	"chainwhisper/runtime/manifest"
	"chainwhisper/sandbox/contracts"
	"chainwhisper/sandbox/feed"
	"chainwhisper/sandbox/mpc"
)

// reserve is how many whole tokens each bridge starts with.
const reserve = 1_000_000_000_000

// escrows gives each escrow a fee of its own, in wei, so that reading the wrong one shows.
var escrows = []struct {
	key   manifest.Key
	model string
	fee   int64
}{
	{manifest.StandardEscrow, "StandardEscrow", 5e14},
	{manifest.PrivateEscrow, "PrivateEscrow", 7e14},
	{manifest.DirectEscrow, "DirectEscrow", 6e14},
	{manifest.RecurringEscrow, "RecurringEscrow", 9e14},
}

// deployment is a model, where it goes, and what its constructor gets.
type deployment struct {
	model     string
	address   common.Address
	arguments []byte
	value     *big.Int
}

func (c *Chain) genesis(b *block) error {
	c.edit(b, func(d *draft) {
		d.AddBalance(Operator, new(uint256.Int).Lsh(uint256.NewInt(1), 160), tracing.BalanceChangeUnspecified)
	})
	if err := c.deploy(b, tokenModels()); err != nil {
		return err
	}
	// A bridge takes the reserve that it finds as its liability.
	if err := c.run(b, bridgeReserves()...); err != nil {
		return err
	}
	services := []deployment{
		{model: "PriceOracle", address: manifest.Sandbox().Oracle},
		{model: "AccountOnboard", address: manifest.Onboarding.Address()},
		{model: "Messaging", address: manifest.Messaging.Address()},
	}
	if err := c.deploy(b, slices.Concat(services, bridgeModels(), tradingModels())); err != nil {
		return err
	}
	return c.run(b, slices.Concat(postRates(c.prices), escrowSetup())...)
}

// edit changes the state without a transaction.
func (c *Chain) edit(b *block, change func(*draft)) {
	d := c.world.draft()
	change(d)
	c.world.commit(d, b.overwritten)
}

func (c *Chain) setCode(b *block, address common.Address, code []byte) {
	c.edit(b, func(d *draft) { d.SetCode(address, code, tracing.CodeChangeUnspecified) })
}

func (c *Chain) deploy(b *block, deployments []deployment) error {
	for _, each := range deployments {
		code, err := c.construct(b, each)
		if err == nil {
			code, err = padded(each.address, code)
		}
		if err != nil {
			return fmt.Errorf("deploying %s: %w", each.model, err)
		}
		c.setCode(b, each.address, code)
	}
	return nil
}

// construct runs creation code as the code of the chosen address, and returns the runtime code.
func (c *Chain) construct(b *block, each deployment) ([]byte, error) {
	creation, err := contracts.CreationCode(each.model)
	if err != nil {
		return nil, err
	}
	message, err := messageOf(Call{From: Operator, To: each.address, Value: each.value}, blockGasLimit)
	if err != nil {
		return nil, err
	}
	d := c.world.draft()
	d.SetNonce(each.address, 1, tracing.NonceChangeUnspecified)
	d.SetCode(each.address, append(creation, each.arguments...), tracing.CodeChangeUnspecified)
	code, err := outcome(c.execute(d, b.header, message, mpc.Transaction))
	c.world.commit(d, b.overwritten)
	return code, err
}

// padded brings a pinned contract to its mainnet size, so that byte counts are honest.
// At least one byte is padding: the changed-code fault alters the last.
func padded(address common.Address, code []byte) ([]byte, error) {
	key, pinned := manifest.KeyAt(address)
	if !pinned {
		return code, nil
	}
	mainnet, _ := manifest.Mainnet().Contract(key)
	if len(code) >= mainnet.Size {
		return nil, fmt.Errorf("its %d bytes of code must be fewer than mainnet's %d", len(code), mainnet.Size)
	}
	return common.RightPadBytes(code, mainnet.Size), nil
}

func tokenModels() []deployment {
	var all []deployment
	for _, asset := range manifest.Assets() {
		token := deployment{address: asset.Address, arguments: contracts.Arguments("string,uint8", asset.Symbol, uint8(asset.Decimals))}
		switch {
		case asset.IsNative():
			continue
		case !asset.IsPrivate():
			token.model = "PublicToken"
		case !asset.Tradable():
			token.model = "PrivateToken64"
		default:
			token.model = "PrivateToken"
			token.arguments = contracts.Arguments("string,uint8,address", asset.Symbol, uint8(asset.Decimals), bridgeOf(asset))
		}
		all = append(all, token)
	}
	return all
}

// bridgeOf returns the bridge that mints a private token, or the zero address.
func bridgeOf(private *manifest.Asset) common.Address {
	for _, bridge := range manifest.Sandbox().Bridges {
		if bridge.Private.Is(private) {
			return bridge.Key.Address()
		}
	}
	return common.Address{}
}

func bridgeReserves() []Call {
	var calls []Call
	for _, bridge := range manifest.Sandbox().Bridges {
		if !bridge.Public.IsNative() {
			calls = append(calls, Mint(bridge.Public, bridge.Key.Address(), tokens(bridge.Public, reserve)))
		}
	}
	return calls
}

func bridgeModels() []deployment {
	var all []deployment
	oracle := manifest.Sandbox().Oracle
	for _, bridge := range manifest.Sandbox().Bridges {
		each := deployment{address: bridge.Key.Address()}
		public, private := bridge.Public.Address, bridge.Private.Address
		switch bridge.Kind {
		case manifest.NativeBridge:
			each.model, each.value = "NativeBridge", tokens(bridge.Public, reserve)
			each.arguments = contracts.Arguments("address,address,address", private, FeeRecipient, oracle)
		case manifest.TokenBridge:
			each.model = "TokenBridge"
			each.arguments = contracts.Arguments("address,address,address,address,string", public, private, FeeRecipient, oracle, bridge.Public.OracleSymbol)
		case manifest.WispBridge:
			each.model = "WispBridge"
			each.arguments = contracts.Arguments("address,address,address", public, private, FeeRecipient)
		}
		all = append(all, each)
	}
	return all
}

func tradingModels() []deployment {
	var all []deployment
	registered := []common.Address{Operator}
	for _, escrow := range escrows {
		arguments := contracts.Arguments("address,address,uint256", Operator, FeeRecipient, big.NewInt(escrow.fee))
		all = append(all, deployment{model: escrow.model, address: escrow.key.Address(), arguments: arguments})
		registered = append(registered, escrow.key.Address())
	}
	registered = append(registered, manifest.Reader.Address(), manifest.HistoryReader.Address())
	return append(all,
		deployment{model: "Reader", address: manifest.Reader.Address()},
		deployment{model: "HistoryReader", address: manifest.HistoryReader.Address()},
		// The owner, then a tuple of six addresses, encodes as seven addresses.
		deployment{model: "Registry", address: manifest.Registry.Address(), arguments: contracts.Arguments("address[7]", registered)},
	)
}

func escrowSetup() []Call {
	var calls []Call
	for _, escrow := range manifest.Escrows {
		for _, asset := range manifest.Assets() {
			if asset.IsPrivate() && asset.Tradable() {
				calls = append(calls, Operate(escrow.Address(), "configurePrivateToken(address,address)", asset.Address, FeeRecipient))
			}
		}
	}
	for _, parent := range []manifest.Key{manifest.StandardEscrow, manifest.PrivateEscrow} {
		calls = append(calls, Operate(parent.Address(), "setTrustedDirectCounterEscrow(address,bool)", manifest.DirectEscrow.Address(), true))
	}
	return calls
}

// postRates returns the calls that put these prices on the oracle, where it lists the asset.
func postRates(prices feed.Prices) []Call {
	var calls []Call
	for _, asset := range manifest.Assets() {
		if price := prices[asset.Symbol]; price != nil && asset.OracleSymbol != "" {
			rate := new(big.Int).Mul(price.Num(), big.NewInt(1e18))
			calls = append(calls, Operate(manifest.Sandbox().Oracle, "setRate(string,uint256)", asset.OracleSymbol, rate.Quo(rate, price.Denom())))
		}
	}
	return calls
}
