package chain

import (
	"errors"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"chainwhisper/runtime/manifest"
	"chainwhisper/sandbox/control"
	"chainwhisper/sandbox/feed"
)

// controlAPI is the sandbox_ namespace. Package control is its client, and documents it.
type controlAPI struct{ chain *Chain }

func (api controlAPI) Fund(wallet common.Address) error { return api.chain.Fund(wallet) }

func (api controlAPI) Balance(asset manifest.Asset, account common.Address) (*hexutil.Big, error) {
	if asset.Symbol == "" {
		return nil, errors.New("name the asset by its symbol")
	}
	balance, err := api.chain.Balance(&asset, account)
	return (*hexutil.Big)(balance), err
}

func (api controlAPI) Transact(calls []Call) error {
	_, err := api.chain.Transact(calls...)
	return err
}

func (api controlAPI) Stats() control.Stats { return api.chain.Stats() }

func (api controlAPI) ResetStats() { api.chain.ResetStats() }

func (api controlAPI) SetPrices(prices feed.Prices) error { return api.chain.SetPrices(prices) }

func (api controlAPI) Advance(by time.Duration) error { return api.chain.Advance(by) }

func (api controlAPI) SetFaults(faults control.Faults) error { return api.chain.SetFaults(faults) }

func (api controlAPI) Mine() { api.chain.Mine() }

func (api controlAPI) Reorganise(drop bool) error { return api.chain.Reorganise(drop) }
