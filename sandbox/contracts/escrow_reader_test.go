package contracts_test

import (
	"bytes"
	"fmt"
	"math/big"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/sandbox/market"
)

func TestEscrowModelsHaveTheirABIs(t *testing.T) {
	v := newVenue(t)
	for _, key := range append([]manifest.Key{manifest.Registry, manifest.Reader, manifest.HistoryReader}, manifest.Escrows...) {
		model := contract.Of(key)
		code, err := v.client.CodeAt(t.Context(), model.Address, nil)
		v.check(err)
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
func (v *venue) desk(pairKey common.Hash, limit int) (rows []string, sizes []int) {
	for offset := new(big.Int); ; {
		page := ask[rowPage[deskRow]](v.other, contract.Of(manifest.Reader), "getPublicDeskPage",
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
	v := newVenue(t)
	v.check(market.SeedOrders(v.chain, 200))
	rows, sizes := v.desk(noHash, 1000)
	if !slices.Equal(sizes, []int{100, 100}) || len(slices.Compact(rows)) != 200 {
		t.Errorf("pages of %v hold %d different rows", sizes, len(slices.Compact(rows)))
	}
}

func TestReadersFollowTheEscrows(t *testing.T) {
	v := newVenue(t)
	v.gasLimit = 8_000_000
	wisp := manifest.MustAsset("WISP")
	wispForCOTI := common.HexToHash("0xe2eb5ef633941713395219fa2d0dd1de9ab8436bc45379fdbb8312083093a60d")
	for _, offer := range []*manifest.Asset{wisp, usdc, wisp, wisp, wisp} {
		v.maker.lists(offer, native, never, anyFill)
	}
	oneOffRoutes[manifest.PrivateEscrow](v.maker, nobody, never)
	oneOffRoutes[manifest.DirectEscrow](v.maker, v.taker.address, never)
	for range 2 {
		v.maker.opening(wisp, 10).does(recurring, "createRecurringOrder", order.RefOf(wisp), order.RefOf(native), per10(2), per10(3), nobody, true, noHash, 10, 0)
	}
	// Order 5 takes the place of order 1 in the lists, and must still be found there.
	v.maker.does(standard, "cancelTrade", 1)
	v.taker.paying(native, 300).does(standard, "acceptTrade", 5)
	v.maker.does(recurring, "pauseOrder", 1)

	for pairKey, want := range map[common.Hash][]string{
		noHash:      {"privateEscrow 1", "recurringEscrow 2", "standardEscrow 2", "standardEscrow 3", "standardEscrow 4"},
		wispForCOTI: {"recurringEscrow 2", "standardEscrow 3", "standardEscrow 4"},
	} {
		if got, _ := v.desk(pairKey, 2); !slices.Equal(got, want) {
			t.Errorf("the desk for %s is %v, want %v", pairKey, got, want)
		}
	}

	views := ask[struct {
		Views      []order.StandardView
		NextOffset *big.Int
	}](v.other, contract.Of(manifest.Reader), "getOpenPublicTradeViewsByPair", standard.Address, wispForCOTI, 0, 1)
	v.same("the first view's id", views.Views[0].RootTradeID, 4)
	v.same("the next offset", views.NextOffset, 1)

	var history []string
	for _, row := range ask[rowPage[historyRow]](v.other, contract.Of(manifest.HistoryReader), "getWalletHistoryPage", v.taker.address, manifest.Registry.Address(), 0, 100).Items {
		history = append(history, fmt.Sprint(rowName(row.ContractAddress, row.LocalID), " as ", row.Role, row.Counterparty == v.maker.address))
	}
	if want := []string{"standardEscrow 5 as 3 true", "directEscrow 1 as 2 true"}; !slices.Equal(history, want) {
		t.Errorf("the taker's history is %v, want %v", history, want)
	}
	own := ask[rowPage[deskRow]](v.other, contract.Of(manifest.Reader), "getWalletDeskPageV2",
		v.maker.address, standard.Address, private.Address, direct.Address, recurring.Address, 0, 100)
	if len(own.Items) != 9 {
		t.Errorf("the maker's desk has %d rows, want 9", len(own.Items))
	}
}
