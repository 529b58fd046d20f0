package contracts_test

import (
	"bytes"
	"fmt"
	"math/big"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/internal/testkit"
	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/sandbox/market"
)

func TestEscrowModelsHaveTheirABIs(t *testing.T) {
	r := newRig(t)
	for _, key := range append([]manifest.Key{manifest.Registry, manifest.Reader, manifest.HistoryReader}, manifest.Escrows...) {
		model := contract.Of(key)
		code := check.Must(r.client.CodeAt(t.Context(), model.Address, nil))
		for _, method := range model.ABI().Methods {
			// The compiler pushes a selector without its leading zero bytes.
			if !bytes.Contains(code, bytes.TrimLeft(method.ID, "\x00")) {
				t.Errorf("%s lacks %s", key, method.Sig)
			}
		}
		for _, event := range model.ABI().Events {
			if !bytes.Contains(code, event.ID[:]) {
				t.Errorf("%s never emits %s", key, event.Sig)
			}
		}
	}
}

type deskRow struct {
	ContractAddress                             common.Address
	LocalID                                     *big.Int
	Kind                                        uint8
	Maker, Taker                                common.Address
	Status                                      uint8
	IsPublic, HiddenAmount, HasPrivateInventory bool
	LastActivityBlock                           *big.Int
}

type historyRow struct {
	ContractAddress             common.Address
	LocalID                     *big.Int
	Kind, Role                  uint8
	Counterparty                common.Address
	Status                      uint8
	LastActivityBlock, Sequence *big.Int
	AmountVisibility            uint8
}

type rowPage[T any] struct {
	Items      []T
	NextOffset *big.Int
}

func rowName(escrow common.Address, id *big.Int) string {
	key, _ := manifest.KeyAt(escrow)
	return fmt.Sprint(key, " ", id)
}

// desk returns the sorted rows of the public desk, and the size of each page.
func (r *rig) desk(pairKey common.Hash, limit int) (rows []string, sizes []int) {
	for offset := new(big.Int); ; {
		page := ask[rowPage[deskRow]](r.other, contract.Of(manifest.Reader), "getPublicDeskPage",
			standard.Address, private.Address, recurring.Address, offset, limit, pairKey, uint8(0))
		sizes = append(sizes, len(page.Items))
		for _, row := range page.Items {
			rows = append(rows, rowName(row.ContractAddress, row.LocalID))
		}
		if offset = page.NextOffset; offset.Sign() == 0 {
			slices.Sort(rows)
			return rows, sizes
		}
	}
}

func TestDeskPagesHoldAtMost100Rows(t *testing.T) {
	r := newRig(t)
	testkit.Check(r.T, market.SeedOrders(r.chain, 200))
	rows, sizes := r.desk(noHash, 1000)
	if !slices.Equal(sizes, []int{100, 100}) || len(slices.Compact(rows)) != 200 {
		t.Errorf("pages of %v hold %d different rows", sizes, len(slices.Compact(rows)))
	}
}

func TestReadersFollowTheEscrows(t *testing.T) {
	r := newRig(t)
	r.gasLimit = 8_000_000
	wisp := manifest.MustAsset("WISP")
	wispForCOTI := common.HexToHash("0xe2eb5ef633941713395219fa2d0dd1de9ab8436bc45379fdbb8312083093a60d")
	for _, offer := range []*manifest.Asset{wisp, usdc, wisp, wisp, wisp} {
		r.maker.lists(offer, native, never, anyFill)
	}
	oneOffRoutes[manifest.PrivateEscrow](r.maker, nobody, never)
	oneOffRoutes[manifest.DirectEscrow](r.maker, r.taker.address, never)
	for range 2 {
		r.maker.opening(wisp, 10).does(recurring, "createRecurringOrder", order.RefOf(wisp), order.RefOf(native), per10(2), per10(3), nobody, true, noHash, 10, 0)
	}
	// Order 5 takes the place of order 1 in the lists, and must still be found there.
	r.maker.does(standard, "cancelTrade", 1)
	r.taker.paying(native, 300).does(standard, "acceptTrade", 5)
	r.maker.does(recurring, "pauseOrder", 1)

	for pairKey, want := range map[common.Hash][]string{
		noHash:      {"privateEscrow 1", "recurringEscrow 2", "standardEscrow 2", "standardEscrow 3", "standardEscrow 4"},
		wispForCOTI: {"recurringEscrow 2", "standardEscrow 3", "standardEscrow 4"},
	} {
		if got, _ := r.desk(pairKey, 2); !slices.Equal(got, want) {
			t.Errorf("the desk for %s is %v, want %v", pairKey, got, want)
		}
	}

	views := ask[struct {
		Views      []order.StandardView
		NextOffset *big.Int
	}](r.other, contract.Of(manifest.Reader), "getOpenPublicTradeViewsByPair", standard.Address, wispForCOTI, 0, 1)
	r.same("the first view's id", views.Views[0].RootTradeID, 4)
	r.same("the next offset", views.NextOffset, 1)

	var history []string
	for _, row := range ask[rowPage[historyRow]](r.other, contract.Of(manifest.HistoryReader), "getWalletHistoryPage", r.taker.address, manifest.Registry.Address(), 0, 100).Items {
		history = append(history, fmt.Sprint(rowName(row.ContractAddress, row.LocalID), " as ", row.Role, row.Counterparty == r.maker.address))
	}
	if want := []string{"standardEscrow 5 as 3 true", "directEscrow 1 as 2 true"}; !slices.Equal(history, want) {
		t.Errorf("the taker's history is %v, want %v", history, want)
	}
	own := ask[rowPage[deskRow]](r.other, contract.Of(manifest.Reader), "getWalletDeskPageV2",
		r.maker.address, standard.Address, private.Address, direct.Address, recurring.Address, 0, 100)
	if len(own.Items) != 9 {
		t.Errorf("the maker's desk has %d rows, want 9", len(own.Items))
	}
}
