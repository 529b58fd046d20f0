package prepare_test

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/rpc"

	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/secret"
	"chainwhisper/sandbox/feed"
)

// chainState is a vector's description of the chain.
type chainState struct {
	Fees                     map[string]string
	FeeRecipient             common.Address
	ChargeFeeOnEdit          bool
	DefaultMinPartialFillBps int
	ParentTrustsDirectEscrow bool
	CodeMatches              bool
	WritesRevert             bool
	Allowances               []struct{ Token, Spender, Amount string }
	Orders                   []scriptedOrder
	USDPrices                map[string]json.Number
	Bridge                   struct {
		Paused, DepositEnabled, PublicAmountsEnabled, Blacklisted                 bool
		MinDeposit, MaxDeposit, MinWithdraw, MaxWithdraw, DepositFee, WithdrawFee string
		CotiOracleTime, TokenOracleTime                                           int
	}
}

type scriptedOrder struct {
	Escrow, ID, Status                                           string
	Maker, Taker                                                 common.Address
	IsPublic, Hidden                                             bool
	AccessHash                                                   common.Hash
	Offer, Request, Base, Quote                                  string
	OfferAmount, RequestAmount, RemainingOffer, RemainingRequest string
	BaseInventory, QuoteInventory                                string
	BuyTerms, SellTerms                                          struct{ Base, Quote string }
	CreatedAt, ExpiresAt                                         int
	Parent                                                       struct{ Escrow, ID string }
	FillPolicy                                                   struct {
		PartialFillsAllowed                         *bool
		MinPartialFillBps                           int
		MinRequestAmount, MaxRequestAmountPerWallet string
		OneFillPerWallet                            bool
	}

	// The vectors do not say what a sealed order's terms are, so the script makes them up.
	terms   secret.Terms
	payload []byte
}

func (o scriptedOrder) assets() (offer, request *manifest.Asset) {
	return manifest.MustAsset(cmp.Or(o.Offer, o.Base)), manifest.MustAsset(cmp.Or(o.Request, o.Quote))
}

func (o scriptedOrder) handle() string {
	return fmt.Sprintf("cw_%x_%s", escrowKey(o.Escrow).Address(), o.ID)
}

func escrowKey(name string) manifest.Key { return manifest.Key(name + "Escrow") }

func number(decimal string) *big.Int {
	n, _ := new(big.Int).SetString(cmp.Or(decimal, "0"), 10)
	return n
}

var (
	walletKey   = check.Must(crypto.ToECDSA(bytes.Repeat([]byte{0x42}, 32)))
	privacyKey  = check.Must(coti.NewKey(bytes.Repeat([]byte{7}, 16)))
	orderSecret = check.Must(secret.FromBytes(bytes.Repeat([]byte{9}, 32)))
	ample       = new(big.Int).Lsh(common.Big1, 150)
)

const headNumber = 1000

// script is a JSON-RPC node that answers from a chainState.
type script struct {
	chainState
	file     *vectorFile
	account  coti.Account
	requests atomic.Int32
}

// sealTerms gives each order with an access hash a secret that the test knows, and terms that ask for payment.
func (s *script) sealTerms(payment string) {
	for i := range s.Orders {
		o := &s.Orders[i]
		if o.Escrow != "direct" && (o.Escrow != "private" || o.AccessHash == common.Hash{}) {
			continue
		}
		offer, request := o.assets()
		asked, err := request.Parse("inputAmount", payment)
		if err != nil || asked.Sign() == 0 {
			asked = ownerAmount("payment", request)
		}
		o.terms = secret.Terms{
			Maker: o.Maker, Taker: o.Taker, ExpiresAt: uint64(o.ExpiresAt),
			Offer: secret.AssetOf(offer, ownerAmount("offer", offer)), Request: secret.AssetOf(request, asked),
		}
		o.AccessHash = orderSecret.Hash()
		o.payload, _, _ = o.terms.Seal(rand.Reader, orderSecret)
	}
}

// serve starts the node and the price feed, and returns a manifest that pins the script's code.
func (s *script) serve(t *testing.T) (url string, m *manifest.Manifest) {
	server, carbon, prices := rpc.NewServer(), feed.Carbon(), feed.Prices{}
	if err := server.RegisterName("eth", ethAPI{s}); err != nil {
		t.Fatal(err)
	}
	for symbol := range s.USDPrices {
		prices[symbol] = s.usd(manifest.MustAsset(symbol))
	}
	carbon.Set(prices, feed.Fault{})
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == feed.CarbonPath {
			carbon.ServeHTTP(w, r)
			return
		}
		s.requests.Add(1)
		server.ServeHTTP(w, r)
	}))
	t.Cleanup(listener.Close)
	pinned := *manifest.Mainnet()
	pinned.ChainID, pinned.Contracts = s.file.ChainID, slices.Clone(pinned.Contracts)
	for i, c := range pinned.Contracts {
		pinned.Contracts[i].CodeHash = crypto.Keccak256Hash(c.Address[:])
	}
	return listener.URL, &pinned
}

// usd returns nil for an asset with no price.
func (s *script) usd(asset *manifest.Asset) *big.Rat {
	price, _ := new(big.Rat).SetString(string(s.USDPrices[asset.Underlying().Symbol]))
	return price
}

// ethAPI holds the methods that the rpc package serves.
type ethAPI struct{ s *script }

var errReverted = errors.New("execution reverted")

func (e ethAPI) ChainId() hexutil.Uint64 { return hexutil.Uint64(e.s.file.ChainID) }

func (ethAPI) BlockNumber() hexutil.Uint64 { return headNumber }

func (e ethAPI) GetBlockByNumber(string, bool) map[string]any {
	return map[string]any{"number": hexutil.Uint64(headNumber), "hash": common.Hash{1}, "timestamp": hexutil.Uint64(e.s.file.Clock.Unix())}
}

func (ethAPI) GetBalance(common.Address, string) *hexutil.Big { return (*hexutil.Big)(ample) }

func (e ethAPI) GetCode(address common.Address, _ string) hexutil.Bytes {
	if !e.s.CodeMatches && address == manifest.StandardEscrow.Address() {
		return []byte("changed")
	}
	return address[:]
}

func (e ethAPI) EstimateGas(message node.Message, _ *string) (hexutil.Uint64, error) {
	if _, pinned := manifest.KeyAt(message.To); pinned && e.s.WritesRevert {
		return 0, errReverted
	}
	return 100_000, nil
}

// GetLogs knows only direct orders' opening events, whose transaction hash is the order's id.
func (ethAPI) GetLogs(filter struct{ Topics [][]common.Hash }) []contract.Log {
	if len(filter.Topics) != 2 {
		return []contract.Log{}
	}
	id := filter.Topics[1][0]
	return []contract.Log{{
		Address: manifest.DirectEscrow.Address(), Topics: []common.Hash{filter.Topics[0][0], id}, BlockNumber: headNumber, TxHash: id,
	}}
}

func (e ethAPI) GetTransactionByHash(hash common.Hash) *node.Transaction {
	o, _ := e.s.order(manifest.DirectEscrow, hash.Big())
	type ref struct {
		AssetType uint8
		Token     common.Address
	}
	plain := func(a secret.Asset) *big.Int {
		if a.Kind == manifest.PrivateERC20 {
			return new(big.Int)
		}
		return a.Amount
	}
	offer, request, empty := o.terms.Offer, o.terms.Request, coti.EmptyIT()
	input := check.Must(contract.Direct.Pack("createDirectTrade", ref{uint8(offer.Kind), offer.Token}, ref{uint8(request.Kind), request.Token},
		struct{ OfferAmount, RequestAmount *big.Int }{plain(offer), plain(request)}, empty, empty,
		o.Taker, uint64(o.ExpiresAt), o.AccessHash, crypto.Keccak256Hash(o.payload), empty, o.payload))
	return &node.Transaction{Hash: hash, From: o.Maker, To: manifest.DirectEscrow.Address(), Input: input}
}

func (e ethAPI) Call(message node.Message, _ string) (hexutil.Bytes, error) {
	key, pinned := manifest.KeyAt(message.To)
	abi := contract.ERC20.ABI()
	if pinned {
		abi = contract.Of(key).ABI()
	}
	method, err := abi.MethodById(message.Data)
	if err != nil {
		return nil, errReverted
	}
	args := check.Must(method.Inputs.Unpack(message.Data[4:]))
	var answer []any
	switch {
	case slices.Contains(manifest.Escrows, key):
		answer = e.s.escrow(key, method.Name, args)
	case strings.HasPrefix(string(key), "privacyBridge"):
		answer = e.s.bridge(key, method.Name)
	default:
		answer = e.s.other(message.To, pinned, method.Name, args)
	}
	if answer == nil {
		return nil, errReverted
	}
	return words(answer...), nil
}

// words encodes by hand, so that the product's ABI structs are checked against the documented layouts.
func words(values ...any) []byte {
	var out []byte
	for _, value := range values {
		var word []byte
		switch v := value.(type) {
		case []any:
			out = append(out, words(v...)...)
			continue
		case *manifest.Asset:
			out = append(out, words(int(v.Kind), v.Address)...)
			continue
		case coti.CT:
			out = append(out, words(v.CiphertextHigh, v.CiphertextLow)...)
			continue
		case []byte:
			out = slices.Concat(out, words(32, len(v)), common.RightPadBytes(v, (len(v)+31)/32*32))
			continue
		case bool:
			word = map[bool][]byte{true: {1}}[v]
		case int:
			word = big.NewInt(int64(v)).Bytes()
		case string:
			word = number(v).Bytes()
		case interface{ Bytes() []byte }:
			word = v.Bytes()
		}
		out = append(out, common.LeftPadBytes(word, 32)...)
	}
	return out
}

func (s *script) encrypt(value *big.Int) coti.CT {
	return check.Must(s.account.Encrypt(common.Address{}, [4]byte{}, value)).Ciphertext
}

func (s *script) order(escrow manifest.Key, id *big.Int) (scriptedOrder, bool) {
	i := slices.IndexFunc(s.Orders, func(o scriptedOrder) bool { return escrowKey(o.Escrow) == escrow && o.ID == id.String() })
	if i < 0 {
		return scriptedOrder{}, false
	}
	return s.Orders[i], true
}

func (s *script) escrow(key manifest.Key, method string, args []any) []any {
	switch method {
	case "feeAmount":
		return []any{s.Fees[strings.TrimSuffix(string(key), "Escrow")]}
	case "feeRecipient":
		return []any{s.FeeRecipient}
	case "chargeFeeOnEdit":
		return []any{s.ChargeFeeOnEdit}
	case "defaultMinPartialFillBps":
		return []any{s.DefaultMinPartialFillBps}
	case "trustedDirectCounterEscrow":
		return []any{s.ParentTrustsDirectEscrow}
	case "getOpenPublicTradeIds", "getOpenPublicOrderIds", "getTradeIdsForMaker", "getOrderIdsForMaker":
		var ids []any
		for _, o := range s.Orders {
			listed := o.IsPublic && o.Status == ""
			if maker, byMaker := args[0].(common.Address); byMaker {
				listed = o.Maker == maker
			}
			if escrowKey(o.Escrow) == key && listed {
				ids = append(ids, o.ID)
			}
		}
		offset, limit := int(args[len(args)-2].(*big.Int).Int64()), int(args[len(args)-1].(*big.Int).Int64())
		page, next := ids[min(offset, len(ids)):min(offset+limit, len(ids))], offset+limit
		if next >= len(ids) {
			next = 0
		}
		return []any{64, next, len(page), page}
	}
	id, _ := args[0].(*big.Int)
	o, found := s.order(key, id)
	if !found {
		return nil
	}
	held, zero := s.encrypt(ample), s.encrypt(common.Big0)
	return map[string][]any{
		"getTradeView": o.view(), "getOrderView": o.view(),
		"counterParentTradeId": {o.Parent.ID}, "counterParentEscrow": {escrowKey(o.Parent.Escrow).Address()},
		"getTradeFillForAccount": {0, 0}, "lastActivityBlock": {headNumber},
		"getDirectTermPayload": {o.payload}, "getPrivateLinkTermsPayload": {o.payload},
		"getDirectAccessSecretForAccount": {zero, s.envelope(o)},
		"getPrivateOrderAccountSummary":   {1, true, zero, held, 0},
		"getRecurringAccountSummary":      {1, true, zero, held, zero, held, 0},
	}[method]
}

func (s *script) envelope(o scriptedOrder) any {
	if s.account.Address != o.Maker && s.account.Address != o.Taker {
		return []any{0, 0}
	}
	return s.encrypt(orderSecret.RevealInt())
}

func (o scriptedOrder) view() []any {
	offer, request := o.assets()
	status := 1 + max(0, slices.Index([]string{"open", "filled", "cancelled", "declined", "expired"}, o.Status))
	termsHash := crypto.Keccak256Hash(o.payload)
	trade := []any{o.Maker, o.Taker, status, offer, o.OfferAmount, request, o.RequestAmount, o.CreatedAt, o.ExpiresAt, o.IsPublic, o.AccessHash}
	switch p := o.FillPolicy; o.Escrow {
	case "standard":
		return []any{
			trade, o.Parent.ID, 0, cmp.Or(o.RemainingOffer, o.OfferAmount), cmp.Or(o.RemainingRequest, o.RequestAmount), 0, 0,
			p.PartialFillsAllowed == nil || *p.PartialFillsAllowed, p.MinPartialFillBps, p.MinRequestAmount, p.MaxRequestAmountPerWallet,
			p.OneFillPerWallet, status, 0, 0, 0,
		}
	case "private":
		return []any{trade, 0, termsHash, 0, true, 0, 0, 0, 0, status, 0, 0}
	case "direct":
		return []any{
			o.Maker, o.Taker, status, offer, request, o.CreatedAt, o.ExpiresAt, o.AccessHash, o.Parent.ID, 0, termsHash,
			true, true, o.Taker != common.Address{}, false, status, 0, 0, 0, offer.IsPrivate(), request.IsPrivate(),
		}
	}
	return []any{
		o.Maker, o.Taker, map[string]int{"": 1, "open": 1, "paused": 2, "cancelled": 3}[o.Status], o.Hidden, offer, request,
		o.BuyTerms.Base, o.BuyTerms.Quote, o.SellTerms.Base, o.SellTerms.Quote, o.IsPublic, o.AccessHash, o.CreatedAt, 0,
		o.BaseInventory, o.QuoteInventory, o.Hidden || number(o.QuoteInventory).Sign() > 0, o.Hidden || number(o.BaseInventory).Sign() > 0,
		o.Hidden && offer.IsPrivate(), o.Hidden && request.IsPrivate(),
	}
}

func (s *script) bridge(key manifest.Key, method string) []any {
	bridges := manifest.Mainnet().Bridges
	pair, b := bridges[slices.IndexFunc(bridges, func(b manifest.Bridge) bool { return b.Key == key })], s.Bridge
	times := []any{b.CotiOracleTime, b.TokenOracleTime, int(s.file.Clock.Unix())}
	if pair.Kind == manifest.NativeBridge {
		times = slices.Delete(times, 1, 2)
	}
	return map[string][]any{
		"token": {pair.Public.Address}, "privateToken": {pair.Private.Address}, "privateCoti": {pair.Private.Address},
		"paused": {b.Paused}, "isDepositEnabled": {b.DepositEnabled}, "blacklisted": {b.Blacklisted}, "feeRecipient": {s.FeeRecipient},
		"minDepositAmount": {b.MinDeposit}, "maxDepositAmount": {b.MaxDeposit}, "minWithdrawAmount": {b.MinWithdraw}, "maxWithdrawAmount": {b.MaxWithdraw},
		"estimateDepositFee": {b.DepositFee, times}, "estimateWithdrawFee": {b.WithdrawFee, times}, "nativeCotiFee": {b.DepositFee},
		"publicReserve": {ample}, "getBridgeBalance": {ample}, "totalUserLiability": {ample},
	}[method]
}

// other answers for the registry, the reader and the tokens. Of the tokens, only private ones are pinned.
func (s *script) other(to common.Address, pinned bool, method string, args []any) []any {
	switch method {
	case "getContracts":
		var addresses []any
		for _, key := range slices.Concat(manifest.Escrows, []manifest.Key{manifest.Reader, manifest.HistoryReader}) {
			addresses = append(addresses, key.Address())
		}
		return addresses
	case "publicAmountsEnabled":
		return []any{s.Bridge.PublicAmountsEnabled}
	case "accountEncryptionAddress":
		if key, _ := manifest.KeyAt(args[0].(common.Address)); slices.Contains(manifest.Escrows, key) {
			return []any{s.FeeRecipient}
		}
		return []any{0}
	case "balanceOf":
		if pinned {
			return []any{s.encrypt(ample)}
		}
		return []any{ample}
	case "allowance":
		for _, a := range s.Allowances {
			if manifest.MustAsset(a.Token).Address == to && s.file.Contracts[a.Spender] == args[1] {
				return []any{a.Amount}
			}
		}
		return []any{0, 0, 0, 0, 0, 0}
	}
	return nil
}

func (s *script) now() time.Time { return s.file.Clock }
