package mpc

import (
	"encoding/hex"
	"math/big"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core"
	"github.com/ethereum/go-ethereum/core/state"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
)

var home, elsewhere = common.Address{1}, common.Address{2}

func newPrecompile(t testing.TB) *precompile {
	db, err := state.New(types.EmptyRootHash, state.NewDatabaseForTesting())
	if err != nil {
		t.Fatal(err)
	}
	message := &core.Message{To: &home, Data: []byte{1, 2, 3, 4}}
	return &precompile{network: NewNetwork(), message: message, state: newMarkedState(db, true), handles: map[common.Hash]secret{}}
}

// ask calls the precompile by a published selector and metadata. It returns nil for a revert.
func (p *precompile) ask(caller common.Address, head string, words ...[]byte) []byte {
	p.caller = caller
	output, err := p.Run(slices.Concat(common.RightPadBytes(common.FromHex(head), 36), slices.Concat(words...)))
	if err != nil {
		return nil
	}
	return output
}

func number(n int64) []byte { return common.BigToHash(big.NewInt(n)).Bytes() }

func TestOperationsOnEightBits(t *testing.T) {
	p := newPrecompile(t)
	hide := func(n int64) []byte { return p.ask(home, "d9b60b6001", number(n)) }
	a, b := hide(200), hide(100)
	for head, each := range map[string]struct {
		words [][]byte
		want  []int64
	}{
		"8c5d0150010100":     {[][]byte{a, b}, []int64{44}},
		"371d1bf2010101":     {[][]byte{number(1), b}, []int64{157}},
		"f581fa20010100":     {[][]byte{a, b}, []int64{1, 44}},
		"ce8c713d010100":     {[][]byte{a, b}, []int64{0, 100}},
		"0915497f010102":     {[][]byte{b, number(3)}, []int64{1, 44}},
		"4e9ba4b5010100":     {[][]byte{a, b}, []int64{2}},
		"86e3b7b9010102":     {[][]byte{a, number(0)}, []int64{200}},
		"1135f71a010102":     {[][]byte{a, number(8)}, []int64{0}},
		"39bd1d8d010102":     {[][]byte{a, number(3)}, []int64{25}},
		"6d82e45e010100":     {[][]byte{a, b}, []int64{1}},
		"145fca2c010100":     {[][]byte{a, b}, []int64{0}},
		"69ca0874010100":     {[][]byte{a, b}, []int64{100}},
		"20cc408d010100":     {[][]byte{p.ask(home, "d9b60b6000", number(1)), a, b}, []int64{100}},
		"56c72d2801010101":   {[][]byte{a, b, number(50)}, []int64{150, 150, 1}},
		"c2ff267a0101010101": {[][]byte{a, b, number(101), b}, []int64{200, 100, 0, 100}},
		"d9b60b6001":         {[][]byte{number(256)}, nil},
		"8c5d0150020200":     {[][]byte{a, b}, nil},
		"0cfed56101":         {[][]byte{number(7)}, nil},
	} {
		var got []int64
		for handle := range slices.Chunk(p.ask(home, head, each.words...), 32) {
			got = append(got, p.handles[common.Hash(handle)].value.Int64())
		}
		if !slices.Equal(got, each.want) {
			t.Errorf("%s gave %v, want %v", head, got, each.want)
		}
	}
}

func TestOnBoardTakesOnlyAuthenticCiphertexts(t *testing.T) {
	p := newPrecompile(t)
	cell := p.ask(home, "c50c9c0204", p.ask(home, "d9b60b6004", number(5)))
	opens := func(contract common.Address) bool { return p.ask(contract, "d2c135e504", cell) != nil }
	for _, contract := range []common.Address{home, elsewhere} {
		p.state.SetState(contract, common.Hash{}, common.Hash(cell))
	}
	p.state = newMarkedState(p.state.StateDB, true)
	if opens(home) {
		t.Error("a later transaction opened a ciphertext that it had not loaded")
	}
	p.state.GetState(home, common.Hash{})
	p.state.GetState(elsewhere, common.Hash{})
	if !opens(home) || opens(elsewhere) {
		t.Errorf("opened by its maker: %v, by another contract: %v", opens(home), opens(elsewhere))
	}
}

func TestInputsAreForTheContractThatIsCalled(t *testing.T) {
	p := newPrecompile(t)
	wallet, _ := crypto.GenerateKey()
	p.message.From = crypto.PubkeyToAddress(wallet.PublicKey)
	for contract, accepted := range map[common.Address]bool{home: true, elsewhere: false} {
		input, _ := p.network.Input(wallet, contract, [4]byte(p.message.Data), big.NewInt(9))
		high, low := common.BigToHash(input.Ciphertext.CiphertextHigh), common.BigToHash(input.Ciphertext.CiphertextLow)
		handle := p.ask(contract, "0135e46606", high[:], low[:], number(128), encodeBytes(input.Signature)[32:])
		if (handle != nil) != accepted {
			t.Errorf("%s got the handle %s", contract, hex.EncodeToString(handle))
		}
	}
}

func FuzzRun(f *testing.F) {
	for selector := range operations() {
		f.Add(slices.Concat(selector[:], common.RightPadBytes([]byte{6, 6, 2}, 32), number(96), number(96), number(32), number(1)))
		f.Add(selector[:])
	}
	p := newPrecompile(f)
	f.Fuzz(func(t *testing.T, input []byte) {
		p.caller = home
		if output, _ := p.Run(input); len(output) == 0 || len(output)%32 != 0 {
			t.Errorf("the answer has %d bytes", len(output))
		}
	})
}
