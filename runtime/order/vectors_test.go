package order_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"net/http/httptest"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/rpc"

	"chainwhisper/internal/testkit/check"
	"chainwhisper/internal/testkit/vectors"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
)

type vector struct {
	Name, Escrow    string
	LocalID         vectors.Number
	Wallet, Maker   common.Address
	Assets          [2]*manifest.Asset
	AesKey          coti.StoredKey
	SummaryCall     node.Message
	SummaryReturn   hexutil.Bytes
	LogFilterTopics []*common.Hash
	Logs            []contract.Log
	Expected        json.RawMessage
}

// state is the vectors' form of a result.
type state struct {
	Error, Role                                             string
	RemainingOfferAmountAtomic                              string
	PrivateBaseInventoryAtomic, PrivateQuoteInventoryAtomic string
	PrivateFillReceiptTotal                                 int64
	Receipts                                                []receipt
}

type receipt struct {
	FillIndex                                                          int64
	Filler                                                             common.Address
	OfferAmountAtomic, RequestAmountAtomic, RemainingOfferAmountAtomic string
	Side, BaseAmountAtomic, QuoteAmountAtomic                          string
	RemainingBaseInventoryAtomic, RemainingQuoteInventoryAtomic        string
}

// Call serves eth_call, and answers only the recorded one.
func (v vector) Call(call node.Message, _ string) (hexutil.Bytes, error) {
	if call.From != v.SummaryCall.From || call.To != v.SummaryCall.To || !bytes.Equal(call.Data, v.SummaryCall.Data) {
		return nil, errors.New("not the recorded call")
	}
	return v.SummaryReturn, nil
}

func (v vector) id() order.ID { return order.NewID(manifest.Key(v.Escrow+"Escrow"), v.LocalID.Int) }

func (v vector) summary(t *testing.T) state {
	service := rpc.NewServer()
	if err := service.RegisterName("eth", v); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(service)
	defer server.Close()
	client := check.Must(node.Dial(server.URL))
	var summary order.Summary
	if err := client.Ask(t.Context(), func(b *node.Batch) { order.ReadSummary(b, v.id(), v.Maker, v.Wallet).Into(&summary) }); err != nil {
		t.Fatal(err)
	}

	got := state{Role: "maker", PrivateFillReceiptTotal: summary.Receipts.Int64()}
	open := func(asset *manifest.Asset, ciphertext coti.CT) string {
		if !asset.IsPrivate() {
			return ""
		}
		amount, err := v.AesKey.DecryptAmount(ciphertext)
		if errors.Is(err, coti.ErrWrongKey) {
			got.Error = "decrypted value above 10^48"
		}
		return amount.String()
	}
	switch {
	case summary.Inventory == nil:
		got.Role = "participant"
	case v.Escrow == "private":
		got.RemainingOfferAmountAtomic = open(v.Assets[0], summary.Inventory[0])
	default:
		got.PrivateBaseInventoryAtomic, got.PrivateQuoteInventoryAtomic = open(v.Assets[0], summary.Inventory[0]), open(v.Assets[1], summary.Inventory[1])
	}
	if got.Error != "" {
		return state{Error: got.Error}
	}
	return got
}

func (v vector) receipt(fill order.Receipt) receipt {
	r := receipt{FillIndex: fill.Index.Int64(), Filler: fill.Filler}
	if v.Escrow == "private" {
		r.OfferAmountAtomic, r.RequestAmountAtomic, r.RemainingOfferAmountAtomic = fill.Offer.String(), fill.Request.String(), fill.RemainingOffer.String()
		return r
	}
	if r.Side = "sell"; fill.MakerBuys {
		r.Side = "buy"
	}
	r.BaseAmountAtomic, r.QuoteAmountAtomic = fill.Offer.String(), fill.Request.String()
	r.RemainingBaseInventoryAtomic, r.RemainingQuoteInventoryAtomic = fill.RemainingOffer.String(), fill.RemainingRequest.String()
	return r
}

func TestHiddenStateVectors(t *testing.T) {
	for _, v := range vectors.Group[[]vector](t, vectors.OrderSecrets, "hiddenState") {
		t.Run(v.Name, func(t *testing.T) {
			filter := order.ReceiptFilter(v.id(), v.Wallet, 0, 1)
			for i, topic := range v.LogFilterTopics {
				if topic != nil && filter.Topics[i][0] != *topic {
					t.Errorf("topic %d is %s", i, filter.Topics[i])
				}
			}
			for i := range v.Logs {
				v.Logs[i].Address = v.SummaryCall.To
			}
			got := v.summary(t)
			fills := check.Must(order.Receipts(v.Logs, v.id(), v.Wallet, v.AesKey.Key))
			for _, fill := range fills {
				got.Receipts = append(got.Receipts, v.receipt(fill))
			}
			var want state
			if err := json.Unmarshal(v.Expected, &want); err != nil {
				t.Fatal(err)
			}
			if fmt.Sprintf("%+v", got) != fmt.Sprintf("%+v", want) {
				t.Errorf("got  %+v\nwant %+v", got, want)
			}

			otherWallet, _ := order.Receipts(v.Logs, v.id(), common.Address{9}, v.AesKey.Key)
			otherOrder, _ := order.Receipts(v.Logs, order.NewID(v.id().Escrow, big.NewInt(99999)), v.Wallet, v.AesKey.Key)
			if len(otherWallet)+len(otherOrder) > 0 {
				t.Error("took the receipts of another wallet or order")
			}
		})
	}
}
