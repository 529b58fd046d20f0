package chain_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/x509"
	"math/big"
	"slices"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"

	"chainwhisper/internal/testkit"
	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/manifest"
	"chainwhisper/sandbox/chain"
	"chainwhisper/sandbox/contracts"
	"chainwhisper/sandbox/control"
	"chainwhisper/sandbox/feed"
	"chainwhisper/sandbox/mpc"
)

func TestCodeMatchesTheManifest(t *testing.T) {
	r := start(t)
	for _, pinned := range manifest.Sandbox().Contracts {
		code := check.Must(r.eth.CodeAt(t.Context(), pinned.Address, nil))
		mainnet, _ := manifest.Mainnet().Contract(pinned.Key)
		if crypto.Keccak256Hash(code) != pinned.CodeHash || len(code) != mainnet.Size {
			t.Errorf("%s has another hash or size (%d bytes): run go generate ./sandbox/contracts", pinned.Key, len(code))
		}
	}
}

func TestFundGivesOnce(t *testing.T) {
	r := start(t)
	testkit.Check(r.T, r.controls.Fund(r.wallet))
	for symbol, want := range map[string]string{
		"COTI": "1000000", "USDC.e": "100000", "WISP": "5000000", "WBTC": "1.11111111", "NIGHT": "100000",
		"p.COTI": "200000", "p.gCOTI": "2500000", "HOTDOG": "10000", "p.PENGO": "0",
	} {
		r.holds(manifest.MustAsset(symbol), r.wallet, want)
	}
}

func TestPublicTokenEnforcesAllowances(t *testing.T) {
	r := start(t)
	token := contract.Token(usdc)
	r.succeeds(r.call(token, nil, "approve", stranger, big.NewInt(5e6)))
	spend := func(units int64) chain.Call {
		call := chain.Operate(usdc.Address, "transferFrom(address,address,uint256)", r.wallet, stranger, big.NewInt(units))
		call.From = stranger
		return call
	}
	r.refuses(r.controls.Transact(spend(3e6), spend(3e6)), "insufficient allowance")
	r.holds(usdc, stranger, "0")
	testkit.Check(r.T, r.controls.Transact(spend(3e6), spend(2e6)))
	r.holds(usdc, stranger, "5")
}

func TestPrivateTokenKeepsItsHardEdges(t *testing.T) {
	r := start(t)
	token := contract.Token(pUSDC)
	approve := func(units int64) ethereum.CallMsg {
		return r.call(token, nil, "approve0", stranger, r.input(token, "approve0", units))
	}
	allowance := func() int64 {
		return r.chain.UserKey(r.wallet).Open(r.view(token, "allowance", r.wallet, stranger)[64:128]).Int64()
	}
	_, err := r.eth.CallContract(t.Context(), approve(7), nil)
	r.refuses(err, "execution reverted")
	if r.mine(approve(7), check.Must(r.eth.EstimateGas(t.Context(), approve(7)))).Status != types.ReceiptStatusFailed {
		t.Error("an approval succeeded with its estimated gas")
	}
	r.succeeds(approve(7))
	r.failsUnforeseen(approve(7))
	r.succeeds(r.call(token, nil, "increaseAllowance0", stranger, r.input(token, "increaseAllowance0", 5)))
	r.succeeds(r.call(token, nil, "decreaseAllowance0", stranger, r.input(token, "decreaseAllowance0", 2)))
	if got := allowance(); got != 10 {
		t.Errorf("the allowance is %d, want 10", got)
	}
	spend := chain.Call{From: stranger, To: token.Address, Data: check.Must(token.Pack("transferFrom", r.wallet, stranger, big.NewInt(6)))}
	testkit.Check(r.T, r.controls.Transact(spend))
	r.refuses(r.controls.Transact(spend), "insufficient allowance")
	r.succeeds(approve(0))
	r.succeeds(approve(9))

	r.succeeds(r.call(token, nil, "transfer", stranger, r.input(token, "transfer", 1e6)))
	r.failsUnforeseen(r.call(token, nil, "transfer", stranger, r.input(token, "transfer", 1e12)))
	r.failsUnforeseen(r.call(token, nil, "transfer", stranger, r.input(token, "approve0", 1)))
	r.reverts(token, r.call(token, nil, "transfer", r.wallet, r.input(token, "transfer", 1)), "ERC20SelfTransferNotAllowed")
	r.holds(pUSDC, stranger, "1.000006")

	r.succeeds(r.call(token, nil, "setAccountEncryptionAddress", stranger))
	if got := r.chain.UserKey(stranger).Open(r.view(token, "balanceOf", r.wallet)); got.Int64() != 9998_999994 {
		t.Errorf("under the new key the balance is %v", got)
	}
}

// cell returns a signed 64-bit input. The low cell of a wide one is a narrow ciphertext.
func (r *rig) cell(to common.Address, selector [4]byte, value int64) (*big.Int, []byte) {
	ciphertext := check.Must(r.chain.Input(r.key, to, selector, big.NewInt(value))).Ciphertext.CiphertextLow
	return ciphertext, check.Must(crypto.Sign(crypto.Keccak256(r.wallet[:], to[:], selector[:], common.BigToHash(ciphertext).Bytes()), r.key))
}

func TestNarrowTokenMovesNothingBeyondTheBalance(t *testing.T) {
	r := start(t)
	pengo := manifest.MustAsset("p.PENGO")
	testkit.Check(r.T, r.controls.Transact(chain.Mint(pengo, r.wallet, big.NewInt(5e6))))
	selector := crypto.Keccak256([]byte("transfer(address,(uint256,bytes))"))[:4]
	for _, units := range []int64{2e6, 4e6} {
		ciphertext, signature := r.cell(pengo.Address, [4]byte(selector), units)
		head := contracts.Arguments("address,uint256", stranger, big.NewInt(64))
		tuple := contracts.Arguments("uint256,bytes", ciphertext, signature)
		r.succeeds(ethereum.CallMsg{To: &pengo.Address, Data: slices.Concat(selector, head, tuple)})
		r.holds(pengo, r.wallet, "3")
	}
	if got := len(r.view(contract.Token(pengo), "balanceOf", r.wallet)); got != 32 {
		t.Errorf("balanceOf returns %d bytes", got)
	}
}

func TestOnboardingGivesTheUserKey(t *testing.T) {
	r := start(t)
	onboarding := contract.Of(manifest.Onboarding)
	private := check.Must(rsa.GenerateKey(rand.Reader, 2048))
	public := check.Must(x509.MarshalPKIXPublicKey(&private.PublicKey))
	r.failsUnforeseen(r.call(onboarding, nil, "onboardAccount", public, check.Must(crypto.Sign(crypto.Keccak256(public), check.Must(crypto.GenerateKey())))))
	receipt := r.succeeds(r.call(onboarding, nil, "onboardAccount", public, check.Must(crypto.Sign(crypto.Keccak256(public), r.key))))
	var key mpc.Key
	for _, share := range check.Must(onboarding.ABI().Unpack("AccountOnboarded", receipt.Logs[0].Data)) {
		subtle.XORBytes(key[:], key[:], check.Must(rsa.DecryptOAEP(sha256.New(), nil, private, share.([]byte), nil)))
	}
	if got := key.Open(r.view(contract.Token(pUSDC), "balanceOf", r.wallet)); got.Int64() != 10_000e6 {
		t.Errorf("the onboarded key reads a balance of %v", got)
	}
}

// convert shields or unshields with a fresh quote, and returns the fee.
func (r *rig) convert(pair manifest.Bridge, depositing bool, units *big.Int) *big.Int {
	bridge := contract.Of(pair.Key)
	method, quoter, source := "withdraw", "estimateWithdrawFee", pair.Private
	if depositing {
		method, quoter, source = "deposit", "estimateDepositFee", pair.Public
	}
	if !source.IsNative() {
		r.succeeds(r.call(contract.Token(source), nil, "approve", bridge.Address, units))
	}
	quote := r.view(bridge, quoter, units)
	fee := word(quote, 0)
	var call ethereum.CallMsg
	switch {
	case pair.Kind != manifest.NativeBridge:
		call = r.call(bridge, fee, method, units, word(quote, 1), word(quote, 2))
	case depositing:
		call = r.call(bridge, units, method, word(quote, 1), word(quote, 1))
	default:
		call = r.call(bridge, nil, method, units, word(quote, 1), word(quote, 1))
	}
	r.succeeds(call)
	return fee
}

func TestEveryBridgeConvertsBothWays(t *testing.T) {
	r := start(t)
	for _, pair := range manifest.Sandbox().Bridges {
		for _, depositing := range []bool{false, true} {
			units := check.Must(r.chain.Balance(pair.Private, r.wallet))
			want := new(big.Int).Set(units)
			units.Quo(units, big.NewInt(100))
			public := check.Must(r.chain.Balance(pair.Public, r.wallet))
			fee := r.convert(pair, depositing, units)
			moved := new(big.Int).Neg(units)
			if depositing {
				moved = units
			}
			want.Add(want, moved)
			if !pair.Public.IsNative() {
				r.holds(pair.Public, r.wallet, pair.Public.Format(public.Sub(public, moved)))
			} else if depositing {
				want.Sub(want, fee)
			}
			r.holds(pair.Private, r.wallet, pair.Private.Format(want))
		}
	}
}

func TestBridgeQuotesFollowTheOracle(t *testing.T) {
	r := start(t)
	bridge, units := contract.Of("privacyBridgeUsdt"), big.NewInt(5000e6)
	early := r.view(bridge, "estimateDepositFee", units)
	testkit.Check(r.T, r.controls.SetPrices(feed.Prices{"COTI": big.NewRat(3, 100)}))
	quote := r.view(bridge, "estimateDepositFee", units)
	if got := word(quote, 0).String(); got != "83333333333333333333" {
		t.Errorf("the fee is %s", got)
	}
	deposit := func(quote []byte, value *big.Int) ethereum.CallMsg {
		return r.call(bridge, value, "deposit", units, word(quote, 1), word(quote, 2))
	}
	r.reverts(bridge, deposit(early, word(quote, 0)), "OracleTimestampMismatch")
	testkit.Check(r.T, r.controls.Advance(29*time.Minute))
	r.reverts(bridge, deposit(quote, big.NewInt(1)), "InsufficientCotiFee")
	testkit.Check(r.T, r.controls.Advance(48*time.Hour))
	r.reverts(bridge, deposit(quote, word(quote, 0)), "OracleTimestampMismatch")

	quote = r.view(bridge, "estimateWithdrawFee", units)
	r.failsUnforeseen(r.call(bridge, word(quote, 0), "withdraw", units, word(quote, 1), word(quote, 2)))
	r.fault(control.Faults{PortalPaused: true})
	_, err := r.eth.EstimateGas(t.Context(), deposit(quote, word(quote, 0)))
	r.refuses(err, "Pausable: paused")
}

type textChunk struct {
	Ciphertext struct{ Value []*big.Int }
	Signature  [][]byte
}

func TestMessagesArriveWithinTheGasFormula(t *testing.T) {
	r := start(t)
	messaging := contract.Of(manifest.Messaging)
	send := func(count int) ethereum.CallMsg {
		chunks := make([]textChunk, count)
		for i := range 3 * count {
			ciphertext, signature := r.cell(messaging.Address, messaging.Selector("sendMultipartMessage"), int64(i))
			chunk := &chunks[i/3]
			chunk.Ciphertext.Value = append(chunk.Ciphertext.Value, ciphertext)
			chunk.Signature = append(chunk.Signature, signature)
		}
		return r.call(messaging, nil, "sendMultipartMessage", stranger, chunks)
	}
	for _, count := range []int{2, 64} {
		formula := uint64(220_000 + count*(73_000+3*262_000))
		if receipt := r.mine(send(count), formula); receipt.Status != types.ReceiptStatusSuccessful || receipt.GasUsed < formula*9/10 {
			t.Errorf("%d chunks: status %d with %d of %d gas", count, receipt.Status, receipt.GasUsed, formula)
		}
	}
	r.reverts(messaging, send(65), "InvalidChunkCount")
	last := r.view(messaging, "getRecipientChunkCiphertext", big.NewInt(1), big.NewInt(63))
	if got := r.chain.UserKey(stranger).Open(last[len(last)-32:]); got.Int64() != 191 {
		t.Errorf("the last cell reads %v", got)
	}
	outsider := r.call(messaging, nil, "getMessage", big.NewInt(0))
	outsider.From = chain.Operator
	r.reverts(messaging, outsider, "UnauthorizedViewer")

	inbox := func() int64 {
		return word(r.view(messaging, "getInboxPage", stranger, new(big.Int), big.NewInt(50)), 1).Int64()
	}
	whole := inbox()
	r.fault(control.Faults{MaxPage: 1})
	if short := inbox(); whole != 2 || short != 1 {
		t.Errorf("the inbox lists %d messages, and %d with pages of one", whole, short)
	}
}
