package hidden_test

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

	"chainwhisper/internal/testkit/vectors"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/secret/hidden"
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

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (v vector) summary(t *testing.T) state {
	service := rpc.NewServer()
	check(t, service.RegisterName("eth", v))
	server := httptest.NewServer(service)
	defer server.Close()
	client, err := node.Dial(server.URL)
	check(t, err)
	var summary hidden.Summary
	check(t, client.Ask(t.Context(), func(b *node.Batch) { hidden.ReadSummary(b, v.id(), v.Maker, v.Wallet).Into(&summary) }))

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
	case !summary.HasInventory:
		got.Role = "participant"
	case v.Escrow == "private":
		got.RemainingOfferAmountAtomic = open(v.Assets[0], summary.Remaining)
	default:
		got.PrivateBaseInventoryAtomic, got.PrivateQuoteInventoryAtomic = open(v.Assets[0], summary.Base), open(v.Assets[1], summary.Quote)
	}
	if got.Error != "" {
		return state{Error: got.Error}
	}
	return got
}

func (v vector) receipt(fill hidden.Fill) receipt {
	r := receipt{FillIndex: fill.Index.Int64(), Filler: fill.Filler}
	if v.Escrow == "private" {
		r.OfferAmountAtomic, r.RequestAmountAtomic, r.RemainingOfferAmountAtomic = fill.Base.String(), fill.Quote.String(), fill.RemainingBase.String()
		return r
	}
	r.Side = map[bool]string{false: "buy", true: "sell"}[fill.MakerSells]
	r.BaseAmountAtomic, r.QuoteAmountAtomic = fill.Base.String(), fill.Quote.String()
	r.RemainingBaseInventoryAtomic, r.RemainingQuoteInventoryAtomic = fill.RemainingBase.String(), fill.RemainingQuote.String()
	return r
}

func TestHiddenStateVectors(t *testing.T) {
	for _, v := range vectors.Group[[]vector](t, vectors.OrderSecrets, "hiddenState") {
		t.Run(v.Name, func(t *testing.T) {
			filter := hidden.FillFilter(v.id(), v.Wallet, 0, 1)
			for i, topic := range v.LogFilterTopics {
				if topic != nil && filter.Topics[i][0] != *topic {
					t.Errorf("topic %d is %s", i, filter.Topics[i])
				}
			}
			for i := range v.Logs {
				v.Logs[i].Address = v.SummaryCall.To
			}
			got := v.summary(t)
			fills, err := hidden.Fills(v.AesKey.Key, v.id(), v.Wallet, v.Logs)
			check(t, err)
			for _, fill := range fills {
				got.Receipts = append(got.Receipts, v.receipt(fill))
			}
			var want state
			check(t, json.Unmarshal(v.Expected, &want))
			if fmt.Sprintf("%+v", got) != fmt.Sprintf("%+v", want) {
				t.Errorf("got  %+v\nwant %+v", got, want)
			}

			otherWallet, _ := hidden.Fills(v.AesKey.Key, v.id(), common.Address{9}, v.Logs)
			otherOrder, _ := hidden.Fills(v.AesKey.Key, order.NewID(v.id().Escrow, big.NewInt(99999)), v.Wallet, v.Logs)
			if len(otherWallet)+len(otherOrder) > 0 {
				t.Error("took the receipts of another wallet or order")
			}
		})
	}
}
