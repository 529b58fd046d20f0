package chain_test

import (
	"crypto/ecdsa"
	"errors"
	"io"
	"math/big"
	"net/http"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/ethclient"
	"github.com/ethereum/go-ethereum/rpc"

	"chainwhisper/internal/testkit"
	"chainwhisper/internal/testkit/chaintest"
	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/manifest"
	"chainwhisper/sandbox/chain"
	"chainwhisper/sandbox/control"
	"chainwhisper/sandbox/mpc"
)

const privateGas = 8_000_000

var (
	stranger = common.HexToAddress("0x5712a00000000000000000000000000000000002")
	usdc     = manifest.MustAsset("USDC.e")
	pUSDC    = manifest.MustAsset("p.USDC.e")
)

// rig is a served chain with one funded wallet, which acts through JSON-RPC.
type rig struct {
	*testing.T
	chain    *chain.Chain
	url      string
	eth      *ethclient.Client
	controls *control.Client
	key      *ecdsa.PrivateKey
	wallet   common.Address
}

func start(t *testing.T) *rig {
	s := chaintest.New(t)
	key := check.Must(crypto.GenerateKey())
	r := &rig{t, s.Chain, s.URL, check.Must(ethclient.Dial(s.URL)), check.Must(control.Dial(s.URL)), key, crypto.PubkeyToAddress(key.PublicKey)}
	testkit.Check(r.T, r.controls.Fund(r.wallet))
	return r
}

func (r *rig) refuses(err error, text string) {
	r.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		r.Errorf("got %v, want an error with %q", err, text)
	}
}

func (r *rig) fault(faults control.Faults) {
	r.Helper()
	testkit.Check(r.T, r.controls.SetFaults(faults))
}

func (r *rig) call(to contract.Contract, value *big.Int, method string, args ...any) ethereum.CallMsg {
	return ethereum.CallMsg{From: r.wallet, To: &to.Address, Value: value, Data: check.Must(to.Pack(method, args...))}
}

func (r *rig) input(to contract.Contract, method string, value int64) mpc.Input {
	return check.Must(r.chain.Input(r.key, to.Address, to.Selector(method), big.NewInt(value)))
}

func (r *rig) sign(tx types.TxData) *types.Transaction {
	return types.MustSignNewTx(r.key, types.LatestSignerForChainID(new(big.Int).SetUint64(manifest.Sandbox().ChainID)), tx)
}

// payment is one wei to the stranger.
func (r *rig) payment(nonce uint64, price int64) *types.Transaction {
	return r.sign(&types.LegacyTx{Nonce: nonce, To: &stranger, Value: big.NewInt(1), Gas: 21_000, GasPrice: big.NewInt(price)})
}

func (r *rig) mine(call ethereum.CallMsg, gas uint64) *types.Receipt {
	r.Helper()
	tx := r.sign(&types.DynamicFeeTx{
		Nonce: check.Must(r.eth.PendingNonceAt(r.Context(), r.wallet)), To: call.To, Value: call.Value, Data: call.Data,
		Gas: gas, GasFeeCap: check.Must(r.eth.SuggestGasPrice(r.Context())), GasTipCap: check.Must(r.eth.SuggestGasTipCap(r.Context())),
	})
	testkit.Check(r.T, r.eth.SendTransaction(r.Context(), tx))
	return check.Must(r.eth.TransactionReceipt(r.Context(), tx.Hash()))
}

func (r *rig) succeeds(call ethereum.CallMsg) *types.Receipt {
	r.Helper()
	receipt := r.mine(call, privateGas)
	if receipt.Status != types.ReceiptStatusSuccessful {
		r.Fatalf("the call %x failed", call.Data[:4])
	}
	return receipt
}

// failsUnforeseen requires that a call passes its estimate and then reverts, keeping its unused gas.
func (r *rig) failsUnforeseen(call ethereum.CallMsg) {
	r.Helper()
	check.Must(r.eth.EstimateGas(r.Context(), call))
	if receipt := r.mine(call, privateGas); receipt.Status != types.ReceiptStatusFailed || receipt.GasUsed > privateGas/4 {
		r.Errorf("the call %x has status %d and used %d gas", call.Data[:4], receipt.Status, receipt.GasUsed)
	}
}

// reverts requires that a call's estimate gives code 3 and the named error.
func (r *rig) reverts(on contract.Contract, call ethereum.CallMsg, name string) {
	r.Helper()
	_, err := r.eth.EstimateGas(r.Context(), call)
	var refusal interface {
		rpc.Error
		rpc.DataError
	}
	if !errors.As(err, &refusal) || refusal.ErrorCode() != 3 || on.ErrorName(common.FromHex(refusal.ErrorData().(string))) != name {
		r.Errorf("got %v, want %s", err, name)
	}
}

func (r *rig) view(on contract.Contract, method string, args ...any) []byte {
	return check.Must(r.eth.CallContract(r.Context(), r.call(on, nil, method, args...), nil))
}

func (r *rig) holds(asset *manifest.Asset, account common.Address, want string) {
	r.Helper()
	if got := asset.Format(check.Must(r.controls.Balance(asset, account))); got != want {
		r.Errorf("%s holds %s %s, want %s", account, got, asset, want)
	}
}

func word(data []byte, index int) *big.Int { return new(big.Int).SetBytes(data[32*index:][:32]) }

// fetch returns the body of the answer to a request.
func fetch(method, url, body string) string {
	request := check.Must(http.NewRequest(method, url, strings.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		panic(err)
	}
	text := check.Must(io.ReadAll(response.Body))
	return string(check.Must(text, response.Body.Close()))
}
